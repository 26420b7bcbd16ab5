"""A rosbag of any kind as topics and messages. Files are read one by one, without metadata.yaml."""

import logging
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.io.bags import salvage
from yolo_cr_ros.io.bags.indexed import McapIndex, RosbagsIndex
from yolo_cr_ros.io.bags.types import RawMessage, ros1_types, ros2_types
from yolo_cr_ros.messages.transports import ZSTD_START
from yolo_cr_ros.thermal.images import natural_order

log = logging.getLogger(__name__)

_SALVAGERS = {
    ".mcap": salvage.salvage_mcap,
    ".db3": salvage.salvage_sqlite,
    ".bag": salvage.salvage_ros1,
    ".active": salvage.salvage_ros1,
}


class Recording:
    """A bag's folder or one of its files: MCAP, SQLite or ROS 1, whole or not."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._scratch = tempfile.TemporaryDirectory()
        listed = sorted(path.iterdir(), key=natural_order) if path.is_dir() else [path]
        files = [self._unpacked(file) for file in listed if _is_storage(file, listed)]
        self._parts = [_Part(file) for file in files]
        self.counts: Counter[tuple[str, str]] = sum(
            (part.counts for part in self._parts), Counter()
        )
        if not self.counts:
            raise InputError(f"{path} holds no readable messages")

    @property
    def damaged_files(self) -> int:
        return sum(part.damaged for part in self._parts)

    def topics(self, *msgtypes: str) -> dict[str, int]:
        """The topics of these types that have messages, with their counts."""
        return {
            topic: count for (topic, msgtype), count in self.counts.items() if msgtype in msgtypes
        }

    def choose_topic(
        self, asked: str | None, topics: dict[str, int], what: str, option: str
    ) -> str:
        listing = ", ".join(f"{topic} ({count} messages)" for topic, count in topics.items())
        if not topics:
            present = ", ".join(f"{topic} ({msgtype})" for topic, msgtype in self.counts)
            raise InputError(f"{self.path} has no {what} topic, only: {present}")
        matches = [topic for topic in topics if not asked or topic.lstrip("/") == asked.lstrip("/")]
        if len(matches) != 1:
            raise InputError(f"{self.path}: choose one {what} topic with {option}: {listing}")
        return matches[0]

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        """Each message with the time that it was recorded. A corrupt one comes as None."""
        return ((recorded_ns, message) for _, recorded_ns, message in self.interleaved([topic]))

    def interleaved(self, topics: Collection[str]) -> Iterator[tuple[str, int, Any]]:
        """The messages of several topics in recorded order, each after its topic and that time."""
        for raw in self.raw_messages(topics):
            yield raw.topic, raw.recorded_ns, _deserialised(raw)

    def raw_messages(self, topics: Collection[str]) -> Iterator[RawMessage]:
        for part in self._parts:
            yield from part.read(topics)

    def _unpacked(self, file: Path) -> Path:
        if file.suffix.lower() != ".zstd":
            return file
        target = Path(self._scratch.name, file.stem)
        salvage.unpack_file(file, target)
        return target


class _Part:
    """One storage file, read by its index while that works, and by salvage from there on."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._index = McapIndex(file) if file.suffix.lower() == ".mcap" else RosbagsIndex(file)
        self.damaged = False
        file.open("rb").close()  # a file that may not be read is not a damaged one
        listed = None
        try:
            listed = self._index.counts()
        except Exception as error:  # the libraries' own errors, and their decoders' and SQLite's
            self._mark_damaged(error)
        self._has_index = listed is not None
        self.counts = listed or Counter((raw.topic, raw.msgtype) for raw in self._salvage())

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        last_ns: dict[str, int] = {}
        if not any(topic in topics for topic, _ in self.counts):
            return
        try:
            if self._has_index and not self.damaged:
                for raw in self._index.read(topics):
                    last_ns[raw.topic] = raw.recorded_ns
                    yield raw
                return
        except Exception as error:
            self._mark_damaged(error)
        for raw in self._salvage():
            if raw.topic in topics and raw.recorded_ns > last_ns.get(raw.topic, -1):
                yield raw

    def _salvage(self) -> Iterator[RawMessage]:
        return _SALVAGERS[self._file.suffix.lower()](self._file)

    def _mark_damaged(self, error: Exception) -> None:
        self.damaged = True
        log.warning(
            "%s is cut off or damaged (%s); reading what is left", self._file.name, one_line(error)
        )


def _deserialised(raw: RawMessage) -> Any:
    data = raw.data
    try:
        if data[:4] == ZSTD_START:
            data = salvage.unpack(b"zstd", data)
        if raw.ros1:
            return ros1_types().deserialize_ros1(data, raw.msgtype)
        return ros2_types().deserialize_cdr(data, raw.msgtype)
    except Exception:  # the generated decoders raise whatever the bytes lead to
        return None


def _is_storage(file: Path, siblings: list[Path]) -> bool:
    if file.suffix.lower() == ".zstd":  # a recorder that died while compressing leaves both
        return file.with_suffix("") not in siblings and _is_storage(file.with_suffix(""), [])
    return file.suffix.lower() in _SALVAGERS and not file.name.startswith("._")
