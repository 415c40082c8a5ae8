"""Groups a file's posts for the classifier."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from modstream.errors import UserError
from modstream.files.posts import FilePost, LabelledPost

AnyPost = TypeVar("AnyPost", FilePost, LabelledPost)

_POSTS = 512
_CHARACTERS = 2**20


def in_batches(posts: Iterable[AnyPost]) -> Iterator[list[AnyPost]]:
    """A bad row raises only after every post above it has been handed over."""
    batch: list[AnyPost] = []
    characters = 0
    try:
        for post in posts:
            batch.append(post)
            characters += len(post.text)
            if len(batch) >= _POSTS or characters >= _CHARACTERS:
                yield batch
                batch, characters = [], 0
    except UserError:
        yield batch
        raise
    yield batch
