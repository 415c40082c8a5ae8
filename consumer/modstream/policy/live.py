"""Keeps the policy in step with the config and calibration files while the service runs."""

import logging
from pathlib import Path
from typing import Literal, NamedTuple

import orjson

from modstream.bundle.folder import Bundle
from modstream.config import Config, load_config
from modstream.errors import ModstreamError, UserError
from modstream.policy.resolve import Policy, resolve_policy

Outcome = Literal["unchanged", "changed", "failed"]

log = logging.getLogger(__name__)


class _Stamp(NamedTuple):
    inode: int
    size: int
    modified: int
    changed: int


class LivePolicy:
    """Any thread may read `current`. One at a time calls `refresh`."""

    def __init__(self, config_path: Path | None, config: Config, bundle: Bundle, model: str | None = None) -> None:
        self._config_path = config_path
        self._bundle = bundle
        self._model = model
        self._started_with = config
        # The config was read some time ago, so the first refresh reads it again.
        self._stamps: dict[Path, _Stamp | None] = {config_path: None} if config_path else {}
        self.error: str | None = None  # why the files as they stand are not in force
        self._take_effect(self._resolved(config))

    def refresh(self, force: bool = False) -> Outcome:
        """Reads the files again if they changed. A bad edit is `failed` once, and `error` is set until it is mended."""
        if not force and all(_stamp(path) == stamp for path, stamp in self._stamps.items()):
            return "unchanged"
        try:
            config = self._reread()
            policy = self._resolved(config)
        except Exception as error:  # no edit, however strange, is a reason to stop moderating
            self.error = str(error) if isinstance(error, ModstreamError) else repr(error)
            log.error("The edit was refused, and policy %s stays in force. %s", self.current.id, self.error)
            return "failed"
        started_with = dict(self._started_with)
        if waiting := [name for name, value in config if name != "policy" and value != started_with[name]]:
            log.warning("Only [policy] reloads. The change to %s waits for a restart.", ", ".join(waiting))
        self.error = None
        if policy.id == self.current.id:
            return "unchanged"
        self._take_effect(policy)
        return "changed"

    def _reread(self) -> Config:
        # Each file is stamped before it is read, so an edit made meanwhile is seen next time.
        self._stamps = {}
        if not self._config_path:
            return self._started_with
        stamp = self._stamps[self._config_path] = _stamp(self._config_path)
        config = load_config(self._config_path)
        # An editor empties a file before it writes. Caught then, it would be valid, and mean the default policy.
        if stamp and not stamp.size and config.policy != self.current.settings:
            raise UserError(f"The config {self._config_path} is empty. For the default policy, write `[policy]` in it.")
        return config

    def _resolved(self, config: Config) -> Policy:
        if calibration := config.policy.calibration:
            self._stamps[calibration] = _stamp(calibration)
        return resolve_policy(config.policy, self._bundle, self._model)

    def _take_effect(self, policy: Policy) -> None:
        self.current = policy
        log.info("Policy in force: %s", orjson.dumps(policy.record()).decode())
        for line in policy.describe()[1:]:
            log.log(logging.WARNING if line.startswith("warning: ") else logging.INFO, line.removeprefix("warning: "))


def _stamp(path: Path) -> _Stamp | None:
    """Follows symbolic links, so a ConfigMap's swap shows as another inode."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return _Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
