"""Tells the parts of one split bag from separate bags in the same folder."""

import re
from itertools import pairwise
from pathlib import Path

from yolo_cr_ros.io.readers import require_bags

_PART = re.compile(r"(.*)_(\d+)\..+")
_LONGEST_JOINT_NS = 1_000_000_000


def are_one_bag(files: list[Path]) -> bool:
    """Whether a folder's storage files, in natural order and without metadata.yaml, are one bag."""
    names = [_PART.fullmatch(file.name) for file in files]
    stems = {name[1] if name else None for name in names}
    if len(files) == 1 or stems == {files[0].resolve().parent.name}:
        return True
    if None in stems or len(stems) > 1:
        return False
    # Users number separate drives too, but only the parts of a bag follow without a break.
    spans = filter(None, map(_time_span, files))
    return all(-1 <= start - end <= _LONGEST_JOINT_NS for (_, end), (start, _) in pairwise(spans))


def _time_span(file: Path) -> tuple[int, int] | None:
    """None for a file that is compressed or cut off."""
    require_bags()
    from rosbags import rosbag1, rosbag2

    try:
        with (rosbag1.Reader if file.suffix.lower() == ".bag" else rosbag2.Reader)(file) as reader:
            return reader.start_time, reader.end_time
    except Exception:  # the library's own errors, and its decoders' and SQLite's
        return None
