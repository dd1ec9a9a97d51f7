"""Reading a TOML file that a person wrote into a pydantic model, with errors that name the place."""

import codecs
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from turnd.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)

_MAX_BYTES = 1 << 20
_HINT = "Correct the file, or move it away to use the defaults."


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}", _HINT) from None
    if len(data) > _MAX_BYTES:
        raise BadInput(f"{path} is larger than 1 MB, the limit for settings", _HINT)
    try:
        return tomllib.loads(_decode(data).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        pasted = "It holds a no-break space, as text copied from a web page may. " * (b"\xc2\xa0" in data)
        raise BadInput(f"{path} is not valid TOML: {error}", pasted + _HINT) from None


def validate(model: type[Model], table: dict[str, Any], path: Path) -> Model:
    try:
        return model.model_validate(table)
    except ValidationError as error:
        raise BadInput(f"{path}: {first_problem(error)}", _HINT) from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"`{place}` is not a known setting"
    message = problem["msg"].removeprefix("Value error, ")
    return f"`{place}`: {message}" if place else message


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    if b"\0" in data[:2]:
        return data.decode("utf-16-be" if data[0] == 0 else "utf-16-le")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252")
