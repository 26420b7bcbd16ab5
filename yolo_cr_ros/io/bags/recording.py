"""A rosbag of any kind as topics and messages. Files are read one by one, without metadata.yaml."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from yolo_cr_ros.errors import InputError, one_line
from yolo_cr_ros.io.bags import salvage
from yolo_cr_ros.io.bags.salvage import Raw
from yolo_cr_ros.io.bags.types import ros1_types, ros2_types
from yolo_cr_ros.thermal.images import natural_order

log = logging.getLogger(__name__)

_ROS1_ENDINGS = (".bag", ".active")
_SALVAGERS = {
    ".mcap": salvage.salvage_mcap,
    ".db3": salvage.salvage_sqlite,
    **dict.fromkeys(_ROS1_ENDINGS, salvage.salvage_ros1),
}
_ZSTD_START = b"\x28\xb5\x2f\xfd"


class Recording:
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
            present = ", ".join(topic for topic, _ in self.counts)
            raise InputError(f"{self.path} has no {what} topic, only: {present}")
        matches = [topic for topic in topics if not asked or topic.lstrip("/") == asked.lstrip("/")]
        if len(matches) != 1:
            raise InputError(f"{self.path}: choose one {what} topic with {option}: {listing}")
        return matches[0]

    def messages(self, topic: str) -> Iterator[tuple[int, Any]]:
        """Each message with the time that it was recorded. A corrupt one comes as None."""
        for part in self._parts:
            deserialise = (
                ros1_types().deserialize_ros1 if part.ros1 else ros2_types().deserialize_cdr
            )
            for raw in part.read(topic):
                data = raw.data
                try:
                    if data[:4] == _ZSTD_START:
                        data = salvage.unpack(b"zstd", data)
                    message = deserialise(data, raw.msgtype)
                except Exception:  # the generated decoders raise whatever the bytes lead to
                    message = None
                yield raw.recorded_ns, message

    def _unpacked(self, file: Path) -> Path:
        if file.suffix.lower() != ".zstd":
            return file
        target = Path(self._scratch.name, file.stem)
        salvage.unpack_file(file, target)
        return target


class _Part:
    """One storage file, read by its index while that works, and by salvage from there on."""

    def __init__(self, file: Path) -> None:
        self._file, self.ros1 = file, file.suffix.lower() in _ROS1_ENDINGS
        self.counts: Counter[tuple[str, str]] = Counter()
        self.damaged = False
        # The library ignores a write-ahead log, and with it the newest frames.
        self._indexed = not Path(f"{file}-wal").exists()
        try:
            if self._indexed:
                with self._reader() as reader:
                    for connection in reader.connections:
                        self.counts[connection.topic, connection.msgtype] += connection.msgcount
        except Exception as error:  # the library's own errors, and its decoders' and SQLite's
            self._mark_damaged(error)
        if not self._indexed:
            self.counts = Counter((raw.topic, raw.msgtype) for raw in self._salvage())

    def read(self, topic: str) -> Iterator[Raw]:
        last_ns = -1
        if not any(name == topic for name, _ in self.counts):
            return
        try:
            if self._indexed:
                with self._reader() as reader:
                    wanted = [each for each in reader.connections if each.topic == topic]
                    for connection, last_ns, data in reader.messages(wanted):
                        yield Raw(topic, connection.msgtype, last_ns, data)
                return
        except Exception as error:
            self._mark_damaged(error)
        yield from (
            raw for raw in self._salvage() if raw.topic == topic and raw.recorded_ns > last_ns
        )

    def _reader(self) -> Any:
        return (rosbag1.Reader if self.ros1 else rosbag2.Reader)(self._file)

    def _salvage(self) -> Iterator[Raw]:
        return _SALVAGERS[self._file.suffix.lower()](self._file)

    def _mark_damaged(self, error: Exception) -> None:
        self.damaged, self._indexed = True, False
        log.warning(
            "%s is cut off or damaged (%s); reading what is left", self._file.name, one_line(error)
        )


def _is_storage(file: Path, siblings: list[Path]) -> bool:
    if file.suffix.lower() == ".zstd":  # a recorder that died while compressing leaves both
        return file.with_suffix("") not in siblings and _is_storage(file.with_suffix(""), [])
    return file.suffix.lower() in _SALVAGERS and not file.name.startswith("._")
