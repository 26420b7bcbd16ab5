"""Reads a whole storage file by its index, with the library for its format."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from mcap.reader import SeekingReader
from mcap.summary import Summary
from rosbags import rosbag1, rosbag2

from yolo_cr_ros.io.bags.types import RawMessage, ros2_name

MessageCounts = Counter[tuple[str, str]]  # by topic and type


class McapIndex:
    """MCAP of any profile. The rosbags library takes only ROS 2's."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def counts(self) -> MessageCounts | None:
        """None if the writer left the index out, as it may."""
        with self._file.open("rb") as stream:
            summary = SeekingReader(stream).get_summary()
        if not (summary and summary.statistics and summary.chunk_indexes and summary.schemas):
            return None
        counts: MessageCounts = Counter()
        for key, count in summary.statistics.channel_message_counts.items():
            counts[summary.channels[key].topic, _msgtype(summary, key)] += count
        return counts or None

    def read(self, topics: Collection[str] | None) -> Iterator[RawMessage]:
        """None reads every topic."""
        with self._file.open("rb") as stream:
            reader = SeekingReader(stream, validate_crcs=True)
            for schema, channel, message in reader.iter_messages(topics):
                msgtype = ros2_name(schema.name) if schema else ""
                ros1 = channel.message_encoding == "ros1"
                yield RawMessage(channel.topic, msgtype, message.log_time, message.data, ros1)


class RosbagsIndex:
    """SQLite and ROS 1 files."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._ros1 = file.suffix.lower() != ".db3"

    def counts(self) -> MessageCounts | None:
        """None if a write-ahead log holds the newest frames, since the library ignores that."""
        if Path(f"{self._file}-wal").exists():
            return None
        counts: MessageCounts = Counter()
        with self._reader() as reader:
            for connection in reader.connections:
                counts[connection.topic, connection.msgtype] += connection.msgcount
        return counts

    def read(self, topics: Collection[str]) -> Iterator[RawMessage]:
        with self._reader() as reader:
            wanted = [each for each in reader.connections if each.topic in topics]
            for connection, recorded_ns, data in reader.messages(wanted):
                yield RawMessage(
                    connection.topic, connection.msgtype, recorded_ns, data, self._ros1
                )

    def _reader(self) -> Any:
        return rosbag1.Reader(self._file) if self._ros1 else rosbag2.Reader(self._file)


def _msgtype(summary: Summary, channel: int) -> str:
    schema = summary.schemas.get(summary.channels[channel].schema_id)
    return ros2_name(schema.name) if schema else ""
