"""What a record can turn out to be."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, get_args

from modstream.errors import ModstreamError

SkipReason = Literal["not_a_post", "text_unchanged", "tombstone"]
UnreadableReason = Literal["too_large", "too_deep", "malformed", "unknown_schema", "missing_field", "invalid_field"]
SKIP_REASONS: tuple[SkipReason, ...] = get_args(SkipReason)
UNREADABLE_REASONS: tuple[UnreadableReason, ...] = get_args(UnreadableReason)


@dataclass(slots=True)
class Post:
    id: str
    text: str = field(repr=False)  # so that a logged post never shows it
    revision: int | str | None = None
    event_time: datetime | None = None  # in UTC
    language: str | None = None  # as the event claims it; on most platforms the author chooses
    context: dict[str, Any] | None = None
    deleted: bool = False
    partial: bool = False  # an edit that left out some unchanged text: it may earn a flag, but cannot clear one


@dataclass(frozen=True, slots=True)
class Skip:
    reason: SkipReason


@dataclass(frozen=True, slots=True)
class Unreadable:
    reason: UnreadableReason
    detail: str  # never holds anything from the record
    post: Post | None = None  # where the id was readable; its text is empty
    setting: str | None = None  # the likely wrong setting; None for whatever an author could have caused


class UnreadableError(Exception):
    """Carries an `Unreadable` out of a parser. It never leaves the decoder."""

    def __init__(self, reason: UnreadableReason, detail: str, setting: str | None = None) -> None:
        super().__init__(detail)
        self.reason: UnreadableReason = reason
        self.detail = detail
        self.setting = setting  # within `[input]`


class RegistryUnavailable(ModstreamError):
    """The Schema Registry did not give an answer. The record may be fine: wait, and decode it again."""
