"""Reading a TOML file into a typed model, so that each mistake is reported with its key, its cause and a remedy."""

import math
import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import pydantic

from replication.core import checks
from replication.core.errors import InputError, MissingExtra
from replication.core.solvers import suggestion

Item = TypeVar("Item")

# What to give in place of a value that pydantic has refused, by the type of its error.
_WANTED = {
    "string_type": "a text in quotes",
    "bool_type": "true or false",
    "float_type": "a number",
    "list_type": "a list, such as [1, 2]",
    **dict.fromkeys(("dict_type", "model_type"), "a table, such as { name = 1 }"),
}


class Mistake(InputError):
    """What is wrong at some keys of a file."""

    def __init__(self, message: str, *keys: str) -> None:
        super().__init__(message)
        self.keys = keys


@contextmanager
def at(*keys: str) -> Iterator[None]:
    """Place any refusal from within the block under these keys."""
    try:
        yield
    except Mistake as mistake:
        mistake.keys = (*keys, *mistake.keys)
        raise
    except (InputError, MissingExtra) as error:
        raise Mistake(str(error), *keys) from error


@contextmanager
def at_mentioned(places: Mapping[str, tuple[str, ...]], *otherwise: str) -> Iterator[None]:
    """Place a refusal under the keys of the first word of its message that is among the `places`."""
    try:
        yield
    except InputError as error:
        mentioned = (places[word] for word in re.findall(r"\w+", str(error)) if word in places)
        raise Mistake(str(error), *next(mentioned, otherwise)) from error


@contextmanager
def within(file: object) -> Iterator[None]:
    """Begin a mistake's message with its file and its keys. Without a file, the content is a command's options."""
    try:
        yield
    except Mistake as mistake:
        if not file:  # A command's user has no study file, so the advice on its keys is cut off.
            raise InputError(str(mistake).partition(" In a study file, use")[0]) from mistake
        place = f"{file}, at `{'.'.join(mistake.keys)}`: " if mistake.keys else f"{file}: "
        raise InputError(f"{place}{mistake}") from mistake


class Model(pydantic.BaseModel):
    """A table of a file. Its fields are its keys."""

    model_config = pydantic.ConfigDict(strict=True, frozen=True)

    @classmethod
    def of(cls, content: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(content)
        except pydantic.ValidationError as errors:
            error = errors.errors()[0]
        keys, cause = [key for key in error["loc"] if isinstance(key, str)], error.get("ctx", {}).get("error")
        if error["type"] == "missing":
            raise Mistake("this key is needed. Add it.", *keys)
        if cause:
            raise Mistake(str(cause), *keys, *getattr(cause, "keys", ()))
        remedy = f"Give {_WANTED[error['type']]}" if error["type"] in _WANTED else error["msg"]
        raise Mistake(f"{error['input']!r} is not what this key takes. {remedy}.", *keys)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_other_keys(cls, content: object) -> object:
        if isinstance(content, dict) and (unknown := [key for key in content if key not in cls.model_fields]):
            raise Mistake(f"there is no such key. {suggestion(unknown[0], list(cls.model_fields))}", unknown[0])
        return content

    def has(self, key: str) -> bool:
        """Whether the file gives this key."""
        return key in self.model_fields_set


def whole(low: int, high: int = 10**9) -> Any:
    return pydantic.PlainValidator(lambda value, info: checks.integer(info.field_name, value, low, high))


def number(above: bool) -> Any:
    return pydantic.PlainValidator(lambda value, info: checks.number(info.field_name, value, 0, above=above))


def one_of(names: Collection[str]) -> Any:
    return pydantic.AfterValidator(lambda text, info: checks.choice(info.field_name, text.lower(), names))


Count = Annotated[int, whole(1)]
Few = Annotated[int, whole(1, 10_000)]
Positive = Annotated[float, number(above=True)]
Weight = Annotated[float, number(above=False)]
Word = Annotated[str, pydantic.AfterValidator(lambda text: text.lower())]
OneOrMore = Annotated[list[Item], pydantic.BeforeValidator(lambda value: value if type(value) is list else [value])]


def read_toml(path: Path, if_absent: str) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}). {if_absent}") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put texts in quotes, write / in paths, and name each table once."
        ) from error


def to_json(value: object) -> object:
    """JSON has no infinity, NaN or date, so each of those becomes {"$toml": its text}, which `from_json` reads."""
    if isinstance(value, Mapping):
        return {key: to_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [to_json(each) for each in value]
    if isinstance(value, date | time) or (isinstance(value, float) and not math.isfinite(value)):
        return {"$toml": str(value)}
    return value


def from_json(value: object) -> object:
    if isinstance(value, list):
        return [from_json(each) for each in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"$toml"}:
        return tomllib.loads(f"value = {value['$toml']}")["value"]
    return {key: from_json(each) for key, each in value.items()}
