"""Writing outputs so that an interruption leaves nothing that looks complete."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFullError(OSError):
    """No input is to blame, so a command stops and does not go on to the next one."""


@contextmanager
def blame_full_disk(target: Path) -> Iterator[None]:
    """Name the output in a full disk's error, which otherwise names nothing or a hidden draft."""
    try:
        yield
    except OSError as error:
        if error.errno not in _DISK_FULL:
            raise
        raise DiskFullError(f"cannot write {target}: {os.strerror(error.errno)}") from None


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at, and rename it to `target` on success."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        blame_full_disk(target),
        tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as folder,
    ):
        draft = Path(folder) / target.name
        yield draft
        if draft.is_file():
            with draft.open("rb") as written:
                os.fsync(written.fileno())
        elif target.is_dir():
            shutil.move(target, Path(folder) / ".replaced")
        draft.replace(target)
