"""Takes up edits of the policy while the service runs."""

import asyncio
import contextlib
from typing import NoReturn

from modstream.service.parts import Parts

_POLL_SECONDS = 1  # polling also sees what file notifications miss: a swapped symbolic link, a network volume


async def keep_policy_fresh(parts: Parts, asked: asyncio.Event) -> NoReturn:
    """`asked` forces a reload of files that look unchanged."""
    while True:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_POLL_SECONDS):
                await asked.wait()
        force = asked.is_set()
        asked.clear()
        outcome = await asyncio.to_thread(parts.policy.refresh, force)
        if outcome == "changed":
            await asyncio.to_thread(parts.show_policy)
        if outcome != "unchanged":
            parts.metrics.reloads.labels(outcome).inc()
        parts.metrics.policy.reload_succeeded = parts.policy.error is None
