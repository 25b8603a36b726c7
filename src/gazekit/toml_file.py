"""TOML files that people write."""

import tomllib
from pathlib import Path
from typing import Any

from gazekit.errors import GazekitError

MAX_TOML_BYTES = 1_000_000


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file that a person wrote, with its keys, and the words that choose a kind, in lower case."""
    if not path.is_file():
        raise GazekitError(f"{path} is missing. docs/formats.md shows what it holds.")
    if path.stat().st_size > MAX_TOML_BYTES:
        raise GazekitError(f"{path} is larger than {MAX_TOML_BYTES:,} bytes, the limit for a TOML file.")
    try:
        content: dict[str, Any] = _lowered(tomllib.loads(path.read_text("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise GazekitError(f"{path} is not UTF-8 text. Save it with that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise GazekitError(
            f"{path} is not valid TOML: {error}. Write key = value, with a decimal point in numbers, straight "
            "quotes around text and # before remarks."
        ) from error
    return content


def _lowered(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name.lower(): _lowered(item, name.lower()) for name, item in value.items()}
    if isinstance(value, list):
        return [_lowered(item) for item in value]
    return value.strip().lower() if key in ("kind", "activity") and isinstance(value, str) else value
