"""The watch file. Reading it checks every key, and starts nothing."""

import os
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from datetime import time
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)
from pydantic_core import ErrorDetails

from moodwire.store import keywords
from moodwire.store.database import SERVER_SCHEMES
from moodwire.store.errors import StoreError
from moodwire.store.zones import zone_named
from moodwire.stream.bluesky.jetstream import Jetstream
from moodwire.stream.errors import StreamError
from moodwire.stream.live.routes import PostFilter
from moodwire.stream.notify.recipients import Recipient
from moodwire.stream.notify.settings import AlertSettings
from moodwire.stream.post import check_dataset_option
from moodwire.stream.readers.options import ReadOptions

T = TypeVar("T")
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LENGTH = re.compile(r"([1-9]\d*) ?(s|min|h|d)")
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400}
_EXPECTED = {
    "missing": "this key is needed",
    "string_type": "write a text in quotation marks",
    "bool_type": "write true or false",
    "list_type": "write a list in square brackets",
    "dict_type": "this must be a table, with keys of its own",
    "model_type": "this must be a table, with keys of its own",
}


def _checked_by(check: Callable[[Any], object]) -> AfterValidator:
    def checked(value: Any) -> Any:
        _as_value_error(check, value)
        return value

    return AfterValidator(checked)


def _as_value_error(check: Callable[..., object], *values: Any, **named: Any) -> None:
    try:
        check(*values, **named)
    except (StoreError, StreamError) as error:
        raise ValueError(str(error)) from None


def _expanded(text: str) -> str:
    for name in _VARIABLE.findall(text):
        if not os.environ.get(name):
            raise ValueError(f"the environment variable {name} is not set")
    return _VARIABLE.sub(lambda match: os.environ[match[1]], text)


def _located(text: str, info: ValidationInfo) -> str:
    """A relative path starts from the watch file's folder."""
    assert info.context
    return str((info.context["folder"] / Path(text).expanduser()).resolve())


def _store_location(text: str, info: ValidationInfo) -> str:
    if text.startswith(SERVER_SCHEMES):
        return text
    if ":" in text:  # It may be a mistyped URL with a password, so it is not quoted.
        raise ValueError("a store is a folder or a clickhouse:// URL")
    return _located(text, info)


def _existing(path: str) -> str:
    if not Path(path).exists():
        raise ValueError(f"there is no {path}; create it, or mend the path")
    return path


def _seconds(length: Any) -> int:
    if not (match := _LENGTH.fullmatch(str(length))):
        raise ValueError('write a length such as "90s", "10min" or "2h"')
    return int(match[1]) * _SECONDS[match[2]]


def _clock(written: Any) -> time:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", str(written))):
        raise ValueError('write a time of day such as "08:00"')
    return time(int(match[1]), int(match[2]))


OneOrMore = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]
# Only these take ${NAME} from the environment.
Setting = Annotated[str, Field(min_length=1), AfterValidator(_expanded)]
AnyPath = Annotated[Setting, AfterValidator(_located)]
ExistingPath = Annotated[AnyPath, AfterValidator(_existing)]
Name = Annotated[str, Field(min_length=1), _checked_by(check_dataset_option)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, hide_input_in_errors=True)


class Filtered(_Table):
    """A source's `match` and `lang`, as `listen` takes them."""

    match: Annotated[OneOrMore[str], _checked_by(PostFilter)] = []
    lang: OneOrMore[str] = []

    def post_filter(self) -> PostFilter:
        return PostFilter(self.match, self.lang)


# The keys of `ReadOptions` that a source sets. Its dataset sets the other two.
_READING: dict[str, Any] = {
    each.name: (OneOrMore[str], []) if each.name == "keep" else (each.type, each.default)
    for each in fields(ReadOptions)
    if each.name not in ("dataset", "days_in")
}


class Files(create_model("Reading", __base__=Filtered, **_READING)):  # type: ignore[misc]
    """A folder or a file to follow, and how to read it."""

    path: ExistingPath

    @field_validator(*_READING)
    @classmethod
    def _is_usable(cls, value: Any, info: ValidationInfo) -> Any:
        _as_value_error(ReadOptions, **{str(info.field_name): value})
        return value

    def read_options(self, dataset: str, days_in: str | None) -> ReadOptions:
        own = self.model_dump(include=set(_READING)) | {"keep": tuple(self.keep)}
        return ReadOptions(dataset, days_in=days_in, **own)


class Digest(_Table):
    every: Literal["day", "week"]
    # A week starts on this day, and the digest of the last one goes out.
    on: Weekday = "monday"
    at: Annotated[time, BeforeValidator(_clock)] = time(8)
    # The names of recipients; None for all.
    to: OneOrMore[str] | None = None
    # Whether a dataset that has no themes is given some.
    find_themes: bool = True


class Dataset(_Table):
    days_in: Annotated[str, _checked_by(zone_named)] | None = None
    bluesky: Filtered | None = None
    files: OneOrMore[Files] = []
    digests: OneOrMore[Digest] = []


class Addressee(_Table):
    address: Annotated[Setting, _checked_by(Recipient), Field(repr=False)]
    alerts: bool = True


class Watch(_Table):
    """A whole watch file."""

    store: Annotated[Setting, AfterValidator(_store_location)] | None = Field(None, repr=False)
    kafka: Setting | None = None
    jetstream: Annotated[Setting, _checked_by(Jetstream)] | None = Field(None, repr=False)
    model: ExistingPath | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    language: Literal["en", "zh"] | None = None
    dashboard_url: Annotated[Setting, _checked_by(lambda url: AlertSettings((), url))] | None = None
    stall_after: Annotated[int, BeforeValidator(_seconds)] | None = None
    digest_folder: AnyPath | None = None
    datasets: Annotated[dict[Name, Dataset], Field(min_length=1)]
    topics: dict[str, Annotated[str, _checked_by(keywords.condition)]] = {}
    recipients: dict[str, Addressee] = {}

    @classmethod
    def read(cls, path: Path, store: str | None = None, kafka: str | None = None) -> Self:
        """`store` and `kafka` stand in for those keys where the file lacks them.

        Raises StreamError with a line for each mistake, in which no address is quoted.
        """
        try:
            tables = tomllib.loads(path.read_text("utf-8-sig"))
        except UnicodeDecodeError:
            raise StreamError(f"{path} is not UTF-8; save it as that") from None
        except tomllib.TOMLDecodeError as error:
            raise StreamError(
                f"{path} is not TOML: {error}. Texts need plain quotation marks, and so do keys "
                "with spaces or Chinese characters"
            ) from None
        try:
            watch = cls.model_validate(tables, context={"folder": path.parent})
        except ValidationError as error:
            mistakes = list(map(_mistake, error.errors()))
        else:
            given = {"store": watch.store or store, "kafka": watch.kafka or kafka}
            mistakes = list((watch := watch.model_copy(update=given))._conflicts())
        if mistakes:
            raise StreamError("\n".join(f"{path}: {key_text(k)}: {what}" for k, what in mistakes))
        return watch

    @property
    def needs_store(self) -> bool:
        """With Kafka, only topics, alerts and digests do."""
        return not self.kafka or bool(self.topics or self.recipients)

    def alert_settings(self) -> AlertSettings:
        """The environment's recipients and settings count too, as they do for other commands."""
        usual = AlertSettings.from_environment()
        own = [
            Recipient(each.address, name) for name, each in self.recipients.items() if each.alerts
        ]
        return AlertSettings(
            tuple({each.key: each for each in (*usual.recipients, *own)}.values()),
            self.dashboard_url or usual.dashboard_url,
            self.language or usual.language,
            self.stall_after or usual.stall_seconds,
            tuple(self.datasets),
        )

    def named_recipients(self, names: Sequence[str] | None = None) -> list[Recipient]:
        """The file's recipients with these names, or all of them."""
        return [Recipient(self.recipients[name].address, name) for name in names or self.recipients]

    def _conflicts(self) -> Iterator[tuple[tuple[str | int, ...], str]]:
        if self.kafka and self.model:
            yield ("model",), "with Kafka the workers score; give --model to `moodwire worker`"
        if self.kafka and self.needs_store and not (self.store or "").startswith(SERVER_SCHEMES):
            yield ("store",), "with Kafka, this must be the clickhouse:// URL of the workers' store"
        for name, dataset in self.datasets.items():
            for number, digest in enumerate(dataset.digests):
                key = ("datasets", name, "digests", number)
                if digest.every == "day" and "on" in digest.model_fields_set:
                    yield (*key, "on"), 'this needs every = "week"'
                if not self.recipients or digest.to == []:
                    yield key, "it has nobody to go to; add a table such as [recipients.team]"
                for unknown in sorted(set(digest.to or ()) - self.recipients.keys()):
                    known = ", ".join(self.recipients) or "none"
                    yield (*key, "to"), f"there is no recipient {unknown!r}; the file has {known}"


def key_text(key: tuple[str | int, ...]) -> str:
    """As in `datasets.flu.files[1].path`, where the first of a list is 1."""
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in key)
    return "".join(part for part in parts if part != ".[key]").removeprefix(".")


def _mistake(error: ErrorDetails) -> tuple[tuple[str | int, ...], str]:
    key, kind = error["loc"], error["type"]
    if kind != "extra_forbidden":
        return key, _EXPECTED.get(kind, error["msg"].removeprefix("Value error, "))
    tables: dict[str, type[BaseModel]] = {"bluesky": Filtered, "files": Files, "digests": Digest}
    table: type[BaseModel] = Watch
    if len(key) > 2:
        table = Addressee if key[0] == "recipients" else Dataset
        table = tables[str(key[2])] if len(key) > 3 else table
    if key[-1] in Watch.model_fields:
        return key, "this key belongs at the top of the file, above the first table"
    close = get_close_matches(str(key[-1]), list(table.model_fields), 1)
    hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(table.model_fields)}"
    return key, f"there is no such key; {hint}"
