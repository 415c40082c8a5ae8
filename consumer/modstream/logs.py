"""Logs go to standard error: lines of text on a terminal, and JSON everywhere else."""

import json
import logging
import sys
import time
import traceback
from datetime import UTC, datetime

from modstream.config.log import LogSettings

_REPEAT_SECONDS = 30
_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


def configure_logging(settings: LogSettings | None = None) -> None:
    settings = settings or LogSettings()
    as_json = settings.format == "json" or (settings.format == "auto" and not sys.stderr.isatty())
    handler = _StandardError()
    handler.setFormatter(_Json() if as_json else _Text())
    handler.addFilter(_FewerRepeats())
    # Libraries stay at WARNING whatever the setting: at DEBUG, aiokafka logs every record that it handles.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("modstream", "modstream_training", "modstream_export"):
        logging.getLogger(package).setLevel(settings.level.upper())
    show_kafka_client_errors(False)


def show_kafka_client_errors(shown: bool) -> None:
    """They help during an outage. Before that they would bury the one message that explains a wrong setting."""
    logging.getLogger("aiokafka").setLevel(logging.ERROR if shown else logging.CRITICAL)


def describe_error(error: BaseException) -> str:
    """Leaves out the message of an error that may quote its input, as KeyError and ValueError do."""
    library = type(error).__module__.partition(".")[0]
    if library == "aiokafka":
        return str(error)  # it starts with the type's name
    if library in ("modstream", "onnxruntime") or isinstance(error, RuntimeError | OSError):
        return f"{type(error).__name__}: {error}"
    return type(error).__name__


class _StandardError(logging.Handler):
    """Looks the stream up for each line, since a progress bar replaces it while it is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            sys.stderr.write(self.format(record) + "\n")
            sys.stderr.flush()
        except Exception:
            self.handleError(record)


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = "" if record.levelno == logging.INFO else f"{record.levelname.lower()}: "
        line = f"{self.formatTime(record, '%H:%M:%S')} {level}{record.getMessage()}"
        return "\n".join(filter(None, [line, _traceback(record)]))


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z",
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{name: value for name, value in vars(record).items() if name not in _STANDARD_FIELDS},
        }
        if frames := _traceback(record):
            entry["traceback"] = frames
        return json.dumps(entry, default=str)


class _FewerRepeats(logging.Filter):
    """A Kafka client that has lost its broker says so ten times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("aiokafka"):
            return True
        line, now = (record.pathname, record.lineno), time.monotonic()
        if line in self._last and now - self._last[line] < _REPEAT_SECONDS:
            return False
        self._last[line] = now
        return True


def _traceback(record: logging.LogRecord) -> str | None:
    if not record.exc_info or not (error := record.exc_info[1]):
        return None
    return "".join(traceback.format_tb(error.__traceback__)) + describe_error(error)
