"""From what the user typed to streams of bytes: folders, globs, pipes, archives and compression."""

import bz2
import glob
import gzip
import io
import lzma
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from tempfile import TemporaryFile
from typing import IO, Any

import zstandard

from moodwire.stream.errors import StreamError

STDIN = "-"
BLOCK_BYTES = 1 << 18
_MAX_DEPTH = 4
# Real dumps shrink 3 to 30 times.
_MAX_EXPANSION, _ALWAYS_UNPACKED_BYTES = 500, 20_000_000
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[Any], Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"): lambda file: _unzstd(file),
    (b"\xfd7zXZ\x00",): lzma.open,
}
_DAMAGE = (lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error, zstandard.ZstdError)


class NotPostsError(StreamError):
    """A file holds no posts at all, as a README or a list of users does."""


class BombError(StreamError):
    """A file unpacks to far more than any real dump does."""


@dataclass
class InputFile:
    """`found` says that it came out of a folder. `label` is the name of a temporary copy."""

    path: str
    found: bool = False
    label: str = ""
    bytes_read: int = 0

    @cached_property
    def size(self) -> int | None:
        """None for a pipe."""
        is_file = self.path != STDIN and Path(self.path).is_file()
        return Path(self.path).stat().st_size if is_file else None

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else printable(self.label or self.path)


@dataclass(frozen=True)
class Unpacked:
    """A file, or a member of an archive. `pipe` is what reading it may have to wait for."""

    name: str
    stream: Any
    found: bool
    pipe: Any = None

    @property
    def suffix(self) -> str:
        suffixes = PurePath(self.name.lower()).suffixes[::-1]
        return next((s for s in suffixes if s not in (".gz", ".bz2", ".zst", ".zstd", ".xz")), "")

    def starts_with(self, *magic: bytes) -> bool:
        return bool(self.stream.peek().startswith(magic))

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """The stream itself if it is a file on disk, or else a temporary copy."""
        with nullcontext(self.stream) if self.stream.seekable() else TemporaryFile() as file:
            if file is not self.stream:
                shutil.copyfileobj(self.stream, file)
            file.seek(0)
            yield file


def find_files(patterns: Sequence[str | InputFile]) -> list[InputFile]:
    """Each file once, in the order given, and a folder's or a glob's in the order of names."""
    found = ([each] if isinstance(each, InputFile) else _matching(each) for each in patterns)
    return list({file.path: file for files in found for file in files}.values())


def _matching(pattern: str) -> list[InputFile]:
    exists, files = pattern == STDIN or Path(pattern).exists(), []
    for path in [pattern] if exists else sorted(glob.glob(pattern, recursive=True)):  # noqa: PTH207
        if path != STDIN and Path(path).is_dir():
            inside = (p for p in sorted(Path(path).rglob("*")) if p.is_file())
            files += [InputFile(str(p), True) for p in inside if not is_hidden(p.relative_to(path))]
        else:
            files.append(InputFile(path))
    if not files:
        empty = f"the folder {pattern} has no files"
        raise StreamError(empty if exists else f"there is no file {pattern}; check the path")
    return files


def is_hidden(path: PurePath) -> bool:
    """Dot files, and what macOS and an open Excel leave behind."""
    return any(part.startswith((".", "__MACOSX", "~$")) for part in path.parts if part != "..")


def printable(path: str) -> str:
    return path.encode(errors="backslashreplace").decode()


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, _MAX_EXPANSION * packed):
        raise BombError(
            f"{name} unpacks to over {_MAX_EXPANSION} times its size, which is the limit, like a "
            "compression bomb; if you trust it, unpack it first"
        )


@contextmanager
def naming_damage(name: str) -> Iterator[None]:
    """Turns what a decompressor or the disk raises into an error that names the file."""
    try:
        yield
    except PermissionError as error:
        raise StreamError(f"cannot read {name}: {error.strerror}") from None
    except (EOFError, OSError, UnicodeError, *_DAMAGE) as error:
        raise StreamError(
            f"{name} is damaged or cut off ({error}); download or export it again"
        ) from None


def unpack(file: InputFile) -> Generator[Unpacked, None, None]:
    """The file, or each member of an archive. Each can be read until the next is asked for."""
    # Its start is unpacked unparsed first, since parsing a bomb up to the limit takes minutes.
    try:
        with naming_damage(file.name):
            for source in _opened(trial := replace(file)) if file.size else ():
                while trial.bytes_read <= 2 * BLOCK_BYTES and source.stream.read1():
                    pass
                if trial.bytes_read > 2 * BLOCK_BYTES:
                    break
    except StreamError as error:
        if isinstance(error, BombError):  # Other damage is reported when reading comes to it.
            raise
    with naming_damage(file.name):
        yield from _opened(file)


def _opened(file: InputFile) -> Iterator[Unpacked]:
    file.bytes_read = unpacked = 0

    def count(size: int, packed: bool) -> None:
        nonlocal unpacked
        file.bytes_read += size * packed
        check_expansion(file.name, file.bytes_read, unpacked := unpacked + size)

    def inside(source: Unpacked, depth: int) -> Iterator[Unpacked]:
        for member, content in _members(source):
            if isinstance(content, Unpacked):
                yield content
            elif depth == _MAX_DEPTH:
                raise StreamError(
                    f"{source.name} is packed more than {_MAX_DEPTH} levels deep, which is the "
                    "limit; unpack it first"
                )
            elif not is_hidden(PurePath(member)):
                name = f"{source.name}/{printable(member)}" if member else source.name
                stream = io.BufferedReader(_Meter(content, count, False), BLOCK_BYTES)
                found = source.found or bool(member)
                yield from inside(Unpacked(name, stream, found, source.pipe), depth + 1)

    # Python cannot exit while a thread is waiting inside the buffered standard input.
    stdin: Any = file.path == STDIN and getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    with nullcontext(stdin) if stdin else Path(file.path).open("rb", buffering=0) as raw:
        stream = io.BufferedReader(_Meter(raw, count, True), BLOCK_BYTES)
        yield from inside(Unpacked(file.name, stream, file.found, file.size is None and raw), 0)


def _members(source: Unpacked) -> Iterator[tuple[str, Any]]:
    """The names and streams of what is packed in the source. If nothing is, the source itself."""
    if found := [each for magic, each in _DECOMPRESSORS.items() if source.starts_with(*magic)]:
        yield "", found[0](source.stream)
    elif source.stream.peek()[257:262] == b"ustar":
        with tarfile.open(fileobj=source.stream, mode="r|") as tape:
            yield from ((entry.name, tape.extractfile(entry)) for entry in tape if entry.isfile())
    elif source.starts_with(b"PK\x03\x04", b"PK\x05\x06"):
        with source.seekable() as file, zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            check_expansion(source.name, file.seek(0, io.SEEK_END), sum(sizes.values()))
            if sizes.keys() & {"[Content_Types].xml", "mimetype"}:  # An office file.
                file.seek(0)
                yield "", replace(source, stream=file)
                return
            try:
                yield from ((name, archive.open(name)) for name in sorted(sizes) if sizes[name])
            except RuntimeError:
                raise StreamError(
                    f"{source.name} has a password or an unusual compression method; "
                    "unpack it first"
                ) from None
    else:
        yield "", source


class _Meter(io.RawIOBase):
    """Counts what is read from a stream, or from an iterator of bytes."""

    def __init__(self, stream: Any, count: Callable[[int, bool], None], packed: bool) -> None:
        self._stream, self._count, self._packed = stream, count, packed
        # One read at a time: a pipe is not waited for, and damage costs nothing before it.
        self._read = getattr(stream, "read1", None) or getattr(stream, "read", None)
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._packed and self._stream.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._stream.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        if not self._unread:
            data = self._read(len(buffer)) if self._read else next(filter(None, self._stream), b"")
            self._unread = memoryview(data)
        size = min(len(buffer), len(self._unread))
        buffer[:size], self._unread = self._unread[:size], self._unread[size:]
        self._count(size, self._packed)
        return size


def _unzstd(file: Any) -> Iterator[bytes]:
    """The library's own stream would take a file that is cut off for a whole one."""
    # Large dumps are often packed with `zstd --long=31`. A kilobyte can unpack to 32 MB.
    decompressor, frame, unused = zstandard.ZstdDecompressor(max_window_size=1 << 31), None, b""
    while packed := unused or file.read1(1024):
        frame = frame or decompressor.decompressobj()
        yield frame.decompress(packed)
        unused, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    if frame:
        raise EOFError("it ends in the middle of a frame")
