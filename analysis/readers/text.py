"""Text and JSON from a file that may be gzipped, within the limits that every reader shares."""

import gc
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from analysis.base.errors import CapLensError
from analysis.base.notes import Note

MAX_MEGABYTES = 1000  # COCO's largest file, the train instances, has under 500.
MAX_EXPANSION = 200  # Captions and boxes shrink about tenfold under gzip; a bomb, a thousandfold.
ALWAYS_UNPACKED = 50_000_000
MAX_LINE = 1_000_000
# What Excel saves a CSV as, the likeliest first. Left to choose among all, the library misreads a short English file.
WINDOWS_ENCODINGS = {"cp1252": "Windows-1252", "cp1251": "Windows-1251", "cp932": "Shift JIS", "gb18030": "GB 18030"}

Shape = TypeVar("Shape")
_NOT_SPACE = re.compile(r"\S")


def read_text(path: Path) -> str:
    return read_text_and_notes(path)[0]


def read_text_and_notes(path: Path) -> tuple[str, list[Note]]:
    """Read a file that must hold some text, with a note if its encoding had to be guessed."""
    text, guessed = decode(path, read_bytes(path))
    if not _NOT_SPACE.search(text):
        raise CapLensError(f"{path} is empty. Save or download it again.")
    wording = "$subject: it is not UTF-8, and was read as $encoding."
    return text, [Note("encoding", wording, subject=path.name, encoding=guessed)] if guessed else []


def read_bytes(path: Path, max_megabytes: int | None = None) -> bytes:
    with _opened(path, max_megabytes or MAX_MEGABYTES) as stream:
        return stream.read()


def decode(path: Path, content: bytes) -> tuple[str, str]:
    """Return the text, and the name of its encoding if that is no Unicode and had to be guessed."""
    try:
        return content.decode(json.detect_encoding(content)), ""
    except UnicodeDecodeError as error:
        from charset_normalizer import from_bytes

        guesses = from_bytes(content, cp_isolation=list(WINDOWS_ENCODINGS))
        possible = {encoding for guess in guesses for encoding in guess.could_be_from_charset}
        for encoding in filter(possible.__contains__, WINDOWS_ENCODINGS):
            return content.decode(encoding), WINDOWS_ENCODINGS[encoding]
        raise _not_text(path, content.count(b"\n", 0, error.start) + 1) from error


def read_lines(path: Path, max_megabytes: int) -> Iterator[str]:
    """Yield the lines of a UTF-8 file too large to hold, without their endings."""
    with _opened(path, max_megabytes) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE), b""), 1):
            if len(line) == MAX_LINE:
                raise CapLensError(f"{path}, line {number}, passes the limit of {MAX_LINE:,} bytes. Check the file.")
            try:
                yield line.decode("utf-8-sig" if number == 1 else "utf-8").rstrip("\r\n")
            except UnicodeDecodeError as error:
                raise _not_text(path, number) from error


def read_json(path: Path) -> Any:
    """Read a JSON or JSON Lines file."""
    return parse_json(path, read_text(path))


def read_json_as(path: Path, shape: type[Shape], **hooks: Any) -> Shape:
    """Read only the keys that a shape declares. A file of another shape raises `msgspec.ValidationError`.

    What Python's `json` writes beyond the standard, such as NaN, is read the slow way, with `hooks`.
    """
    text = read_text(path)
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(text, type=shape)
    return msgspec.convert(parse_json(path, text, **hooks), shape)


def parse_json(path: Path, text: str, **hooks: Any) -> Any:
    """Parse the file's one value or, for JSON Lines, the list of them. `hooks` go to `json.JSONDecoder`."""
    decoder = json.JSONDecoder(strict=False, **hooks)
    values = []
    position = 0
    collecting = gc.isenabled()
    gc.disable()  # JSON has no cycles, and searching it for them takes a third of the time.
    try:
        if not hooks:
            with suppress(msgspec.DecodeError):  # Faster, but it takes one value, with no NaN or raw line break.
                return msgspec.json.decode(text)
        while start := _NOT_SPACE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        raise CapLensError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg.removesuffix(' at')}. "
            "Mend it there or, if it was cut short, write it again."
        ) from error
    except (RecursionError, ValueError) as error:
        raise CapLensError(
            f"{path} nests hundreds of levels deep or holds a number thousands of digits long. Check the file."
        ) from error
    finally:
        if collecting:
            gc.enable()
    return values[0] if len(values) == 1 else values


@contextmanager
def _opened(path: Path, max_megabytes: int) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as stored:
            # With this much read ahead, a bomb is refused before any of its lines is looked at.
            yield io.BufferedReader(_Limited(path, stored, max_megabytes), ALWAYS_UNPACKED + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CapLensError(f"{path} is a damaged or incomplete gzip file. Download or pack it again.") from error
    except OSError as error:
        raise CapLensError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


class _Limited(io.RawIOBase):
    """This stream gives a file's content, unpacked if it is gzipped, and stops as soon as it passes a limit."""

    def __init__(self, path: Path, stored: io.BufferedReader, max_megabytes: int) -> None:
        self.path = path
        self.stored = stored
        self.max_megabytes = max_megabytes
        self.size = 0
        self.packed = stored.peek(2).startswith(b"\x1f\x8b")
        self.source = gzip.GzipFile(fileobj=stored) if self.packed else stored
        self._check(path.stat().st_size)

    def readable(self) -> bool:
        return True

    def readall(self) -> bytes:
        parts = []
        while part := self.source.read(1 << 22):
            self._count(len(part))
            parts.append(part)
        return b"".join(parts)

    def readinto(self, buffer: Any) -> int:
        size = self.source.readinto(buffer)
        self._count(size)
        return size

    def _count(self, size: int) -> None:
        self.size += size
        self._check(self.size)
        if self.packed and self.size > ALWAYS_UNPACKED and self.size > MAX_EXPANSION * self.stored.tell():
            raise CapLensError(
                f"{self.path} unpacks to over {MAX_EXPANSION} times its size, the limit. Check the file."
            )

    def _check(self, size: int) -> None:
        if size > self.max_megabytes * 1e6:
            raise CapLensError(
                f"{self.path} is past the limit of {self.max_megabytes:,} MB. Split it, or keep only the part you need."
            )


def _not_text(path: Path, line: int) -> CapLensError:
    return CapLensError(
        f"{path} is not UTF-8 text (line {line}). Save it with the UTF-8 encoding; in a spreadsheet, as CSV UTF-8."
    )
