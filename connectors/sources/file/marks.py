"""Which files a source covers, and how far each has been read.

A file is known by its content, not its name: it has only grown if its start has the checksum it had. Anything
else is read again from the top, which repeats rows and misses none.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

from connectors.errors import Unavailable
from connectors.formats.files import SUFFIXES
from connectors.layout import Format

# Hidden files, Excel's lock files, and downloads that are still under way.
_NOT_DATA = re.compile(r"^[.~]|\.(tmp|part|partial|filepart|crdownload)$", re.IGNORECASE)


class Mark(NamedTuple):
    format: Format
    inode: int
    modified: int
    size: int
    checksum: int
    lines: int
    # Nothing had been written for so long that even a line with no end was taken as whole.
    settled: bool
    # The inode's own time, which also shows an edit that put the old `modified` back.
    changed: int = 0
    # Rows that give no reading are "junk". A blank file is "emptied" if it has had readings.
    holds: Literal["rows", "nothing", "header", "junk", "emptied"] = "rows"
    # Why junk gives no reading.
    reason: str = ""


def checksum(stream: BinaryIO, size: int) -> int:
    stream.seek(0)
    total = 0
    while size > 0 and (data := stream.read(min(size, 2**20))):
        total, size = zlib.crc32(data, total), size - len(data)
    stream.seek(0)
    return total


def nothing_at(path: Path) -> str:
    if path.is_dir():
        return f"the folder {path} holds no data file; check the source's path, and what exports to it"
    return f"no file matches {path}; check the source's path, and what exports to it"


def covered(path: Path, *, any_suffix: bool) -> list[Path]:
    if path.is_file():
        return [path]
    if path.is_dir():
        found = [file for file in path.iterdir() if any_suffix or file.suffix.lower() in (*SUFFIXES, ".txt")]
    else:
        # The folders that exist are taken as they are spelled, brackets and all.
        root = next(folder for folder in path.absolute().parents if folder.is_dir())
        pattern = path.absolute().relative_to(root)
        if not re.search(r"[*?\[]", pattern.parts[0]):
            raise Unavailable(f"{root / pattern.parts[0]} does not exist; check the source's path")
        found = list(root.glob(str(pattern)))
    return sorted(file for file in found if file.is_file() and not _NOT_DATA.search(file.name))


def rotated(path: Path, mark: Mark) -> Iterator[Path]:
    """Where rows written to `path` since `mark` may be now: the file under a new name, or numbered copies."""
    with suppress(FileNotFoundError):
        for other in path.parent.iterdir():
            with suppress(FileNotFoundError):
                status = other.stat()
                copy = re.fullmatch(re.escape(path.name) + r"[._-][\d._-]+", other.name)
                # An inode is given out again once its file is deleted, so it proves nothing alone.
                moved = status.st_ino == mark.inode and other.is_file() and starts_as(other, mark)
                if other != path and status.st_mtime_ns >= mark.modified and (copy or moved):
                    yield other


def starts_as(path: Path, mark: Mark) -> bool:
    with path.open("rb") as stream:
        return path.stat().st_size >= mark.size and checksum(stream, mark.size) == mark.checksum


def unchanged(path: Path, mark: Mark) -> bool:
    try:
        status = path.stat()
    except FileNotFoundError:
        return False
    now = status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
    return now == (mark.inode, mark.modified, mark.changed, mark.size)


def age_order(path: Path) -> tuple[int, Path]:
    """Of two rows for one time, that of the newer file comes last, and so counts."""
    try:
        return path.stat().st_mtime_ns, path
    except OSError:
        return 0, path
