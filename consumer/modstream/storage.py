"""Reading and writing the versioned JSON files that users keep."""

import json
import os
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from modstream.errors import UserError

Stored = TypeVar("Stored", bound=BaseModel)


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, or a run that resumes after a kill, finds the old file or the new one and never a part."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        os.fsync(file.fileno())
    partial.replace(path)


def read_versioned(path: Path, model: type[Stored], newest_version: int) -> Stored:
    """A JSON file with a `format_version`, which is checked first: a newer file is not a damaged one."""
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version > newest_version:
            raise UserError(
                f"{path} has format version {version}, and this release reads up to {newest_version}. "
                "Upgrade modstream."
            )
        return model.model_validate(content)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise UserError(f"{path} is damaged: it is not a JSON object with a format_version.") from None
