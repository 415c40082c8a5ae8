"""Turns a normalised post into rows of tokens: one row, or overlapping windows where it is too long for one."""

from pathlib import Path

from tokenizers import Tokenizer


class WindowTokenizer:
    def __init__(self, path: Path, max_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(path))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A phrase cut by one window's edge is whole in the next, if it is no longer than the overlap.
        self._overlap = max_tokens // 4
        probe = self._tokenizer.encode("a")
        self._opening = probe.special_tokens_mask.index(0)
        self._closing = probe.special_tokens_mask[::-1].index(0)
        self._max_tokens = max_tokens

    def windows(self, normalised: str) -> list[list[int]]:
        # One text a call: the batch call starts a thread for each of the host's cores, whatever our share of them.
        ids: list[int] = self._tokenizer.encode(normalised).ids
        if len(ids) <= self._max_tokens:
            return [ids]
        end = len(ids) - self._closing
        opening, body, closing = ids[: self._opening], ids[self._opening : end], ids[end:]
        size = self._max_tokens - len(opening) - len(closing)
        starts = range(0, len(body) - self._overlap, size - self._overlap)
        return [opening + body[start : start + size] + closing for start in starts]
