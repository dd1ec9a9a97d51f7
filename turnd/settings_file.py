"""Reading a TOML file that a person wrote into a pydantic model, with errors that name the place."""

import io
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from turnd.errors import BadInput
from turnd.text import encoding_of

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
        # Plain ASCII has no encoding to find, and finding one costs the daemon 34 MB.
        text = data.decode("ascii" if data.isascii() and b"\0" not in data else encoding_of(data))
        return tomllib.loads(io.StringIO(text.lstrip("\ufeff").rstrip("\x1a"), newline=None).read())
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
