"""TOML files that people write."""

import re
import tomllib
from pathlib import Path
from typing import Any

from gazekit.errors import GazekitError

MAX_TOML_BYTES = 1_000_000
MAX_DEPTH = 10
"""Of brackets within brackets, and of the parts of a dotted key."""
MAX_WORD_LENGTH = 100
MAX_TOKENS = 100_000
# An unclosed string matches too, so that no input is scanned twice.
_STRING_OR_COMMENT = re.compile(
    r'"""(?:\\.|[^"\\]|"(?!""))*+"{0,5}|"(?:\\.|[^"\\\n])*+"?'
    r"|'{3}(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+",
    re.DOTALL,
)
_TOKEN = re.compile(r"\w+|[][{}.,=\n]")


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file that a person wrote, with its keys, and the words that choose a kind, in lower case."""
    if not path.is_file():
        raise GazekitError(f"{path} is missing. docs/formats.md shows what it holds.")
    if path.stat().st_size > MAX_TOML_BYTES:
        raise GazekitError(f"{path} is larger than {MAX_TOML_BYTES:,} bytes, the limit for a TOML file.")
    try:
        text = path.read_text("utf-8-sig")
        _check_limits(path, text)
        content: dict[str, Any] = _lowered(path, tomllib.loads(text))
    except UnicodeDecodeError as error:
        raise GazekitError(f"{path} is not UTF-8 text. Save it with that encoding.") from error
    except tomllib.TOMLDecodeError as error:
        raise GazekitError(
            f"{path} is not valid TOML: {error}. Write key = value, with a decimal point in numbers, straight "
            "quotes around text and # before remarks."
        ) from error
    return content


def _check_limits(path: Path, text: str) -> None:
    """Before parsing, since tomllib recurses for each bracket, and takes quadratic memory for a dotted key."""
    line, depth, dots = 1, 0, 0
    structure = _STRING_OR_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    for count, found in enumerate(_TOKEN.finditer(structure)):
        token = found[0]
        line += token == "\n"
        depth += (token in "[{") - (token in "]}")
        dots = 0 if token in ",=\n" else dots + (token == ".")
        if depth > MAX_DEPTH:
            problem = f"brackets are nested more than {MAX_DEPTH} deep"
        elif dots >= MAX_DEPTH:
            problem = f"a dotted key has more than {MAX_DEPTH} parts"
        elif len(token) > MAX_WORD_LENGTH:
            problem = f"a number or key is longer than {MAX_WORD_LENGTH} characters"
        elif count > MAX_TOKENS:
            problem = f"it has more than {MAX_TOKENS:,} keys, values and signs"
        else:
            continue
        raise GazekitError(f"{path}, line {line}: {problem}, the limit for a TOML file. Correct or shorten it.")


def _lowered(path: Path, value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        spellings: dict[str, str] = {}
        for name in value:
            if (other := spellings.setdefault(name.lower(), name)) != name:
                raise GazekitError(f"{path} has both {other} and {name}, which are one key. Spell them alike.")
        return {lower: _lowered(path, value[name], lower) for lower, name in spellings.items()}
    if isinstance(value, list):
        return [_lowered(path, item) for item in value]
    if isinstance(value, int) and value.bit_length() > 63:
        raise GazekitError(f"{path}: {value} is too large for a whole number in TOML. Correct it.")
    return value.strip().lower() if key in ("kind", "activity") and isinstance(value, str) else value
