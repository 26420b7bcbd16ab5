"""What the readers share: text, XML, shapes, and errors that name the file."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.thermal.images import list_images

Corners = tuple[float, float, float, float]  # left, top, right, bottom
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, SyntaxError)


@contextmanager
def parsing(file: Path, format_name: str) -> Iterator[None]:
    """Turns what a malformed file raises into an error that names it."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{file} is not a valid {format_name} file: {error} is missing") from None
    except _MALFORMED as error:
        raise InputError(f"{file} is not a valid {format_name} file: {error}") from None


def text_lines(file: Path) -> list[str]:
    try:
        return file.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text; save it as UTF-8") from None


def class_list(file: Path) -> list[str]:
    """A file with one class name on each line."""
    return [line.strip() for line in text_lines(file) if line.strip()]


def files_under(folder: Path, suffix: str) -> list[Path]:
    return list_images(folder, {suffix})


def child(folder: Path, *names: str) -> Path | None:
    """The first of these files or folders that is there, in any letter case."""
    present = {path.name.lower(): path for path in folder.glob("*")}
    return next((present[name] for name in names if name in present), None)


def xml_root(file: Path) -> ElementTree.Element:
    return ElementTree.fromstring(file.read_bytes().lstrip())


def bounds(xy: Sequence[float]) -> Corners:
    """Of a polygon, given as x, y, x, y and so on."""
    return min(xy[::2]), min(xy[1::2]), max(xy[::2]), max(xy[1::2])


def turned(box: Corners, degrees: float, pivot: tuple[float, float] | None = None) -> Corners:
    """The bounds of a box that is turned clockwise, by default about its centre."""
    if not degrees:
        return box
    left, top, right, bottom = box
    pivot_x, pivot_y = pivot or ((left + right) / 2, (top + bottom) / 2)
    cos = math.cos(math.radians(degrees))
    sin = math.sin(math.radians(degrees))
    xy = []
    for x in (left - pivot_x, right - pivot_x):
        for y in (top - pivot_y, bottom - pivot_y):
            xy += [pivot_x + x * cos - y * sin, pivot_y + x * sin + y * cos]
    return bounds(xy)
