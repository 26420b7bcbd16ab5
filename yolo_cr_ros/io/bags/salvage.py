"""Reads what is left of a file whose index is lost or whose middle is damaged.

The libraries need the index, which a recorder writes last.
"""

import bz2
import io
import itertools
import mmap
import re
import shutil
import sqlite3
import struct
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame

from yolo_cr_ros.io.bags.types import RawMessage, ros2_name
from yolo_cr_ros.messages.transports import load_zstd

zstd = load_zstd()

MAX_UNPACKED_BYTES = 1 << 30  # of one chunk or message
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"zstd": zstd.ZstdDecompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}
_MCAP_SCHEMA = 3
_MCAP_CHANNEL = 4
_MCAP_MESSAGE = 5
_MCAP_CHUNK = 6
_MCAP_LAST_OPCODE = 15
_MCAP_CHUNK_HEADER = re.compile(
    rb"(?s)\x06(.{4}\0{4}).{28}(\0{4}|\x04\0{3}zstd|\x03\0{3}lz4)(.{8})"
)
_ROS1_MESSAGE = b"\x02"
_ROS1_CHUNK = b"\x05"
_ROS1_CONNECTION = b"\x07"
_SQLITE_MISSES_AT_END = 2000


def unpack(compression: bytes, data: bytes) -> bytes:
    """As much as can be had: part of a cut-off block, and nothing of a corrupt one."""
    if compression not in _DECOMPRESSORS:
        return data
    try:
        return _DECOMPRESSORS[compression]().decompress(data, MAX_UNPACKED_BYTES)
    except (zstd.ZstdError, RuntimeError, OSError):
        return b""


def unpack_file(packed: Path, target: Path) -> None:
    with zstd.open(packed) as source, target.open("wb") as sink, suppress(EOFError, zstd.ZstdError):
        while block := source.read1(1 << 20):  # read() would drop what precedes a cut
            sink.write(block)


def salvage_mcap(path: Path) -> Iterator[RawMessage]:
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str, bool]] = {}  # topic, type, and whether it is ROS 1's

    def scan(stream: BinaryIO, in_chunk: bool) -> Iterator[RawMessage]:
        while len(head := stream.read(9)) == 9:
            opcode, length = struct.unpack("<BQ", head)
            if not 0 < opcode <= _MCAP_LAST_OPCODE or length > MAX_UNPACKED_BYTES:
                if in_chunk or not _seek_next_mcap_chunk(stream):
                    return
                continue
            content = stream.read(length)
            record = io.BytesIO(content)
            with suppress(struct.error, KeyError, UnicodeDecodeError):
                if opcode == _MCAP_CHUNK and not in_chunk:
                    yield from scan(
                        io.BytesIO(_mcap_chunk(record, whole=len(content) == length)), True
                    )
                elif opcode == _MCAP_SCHEMA:
                    (key,) = struct.unpack("<H", record.read(2))
                    schemas[key] = ros2_name(_sized(record).decode())
                elif opcode == _MCAP_CHANNEL:
                    key, schema = struct.unpack("<HH", record.read(4))
                    topic = _sized(record).decode()
                    channels[key] = (topic, schemas[schema], _sized(record) == b"ros1")
                elif opcode == _MCAP_MESSAGE and len(content) == length:
                    key, _, recorded_ns, _ = struct.unpack("<HIQQ", record.read(22))
                    topic, msgtype, ros1 = channels[key]
                    yield RawMessage(topic, msgtype, recorded_ns, record.read(), ros1)

    with path.open("rb") as file:
        file.seek(8)
        yield from scan(file, False)


def _seek_next_mcap_chunk(file: BinaryIO) -> bool:
    """Step over a damaged stretch, to a header whose two lengths agree."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        start = file.tell()
        while header := _MCAP_CHUNK_HEADER.search(content, start):
            length, compression, records = header.groups()
            start = header.start() + 1
            if int.from_bytes(length, "little") == int.from_bytes(records, "little") + 36 + len(
                compression
            ):
                file.seek(header.start())
                return True
    return False


def _mcap_chunk(record: BinaryIO, whole: bool) -> bytes:
    """A chunk that fails its checksum gives nothing. A cut-off one cannot be checked."""
    *_, checksum = struct.unpack("<QQQI", record.read(28))
    records = unpack(_sized(record), record.read()[8:])
    return b"" if whole and checksum and zlib.crc32(records) != checksum else records


def salvage_ros1(path: Path) -> Iterator[RawMessage]:
    connections: dict[bytes, tuple[str, str]] = {}

    def scan(stream: BinaryIO, in_chunk: bool) -> Iterator[RawMessage]:
        with suppress(struct.error, KeyError, UnicodeDecodeError):
            while header := _ros1_fields(_sized(stream)):
                (length,) = struct.unpack("<I", stream.read(4))
                data = stream.read(min(length, MAX_UNPACKED_BYTES))
                if header[b"op"] == _ROS1_CHUNK and not in_chunk:
                    yield from scan(io.BytesIO(unpack(header[b"compression"], data)), True)
                elif header[b"op"] == _ROS1_CONNECTION:
                    msgtype = ros2_name(_ros1_fields(data)[b"type"].decode())
                    connections[header[b"conn"]] = (header[b"topic"].decode(), msgtype)
                elif header[b"op"] == _ROS1_MESSAGE and len(data) == length:
                    seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                    recorded_ns = seconds * 10**9 + nanoseconds
                    yield RawMessage(*connections[header[b"conn"]], recorded_ns, data, ros1=True)

    with path.open("rb") as file:
        file.readline(64)
        yield from scan(file, False)


def salvage_sqlite(path: Path) -> Iterator[RawMessage]:
    # SQLite writes as it replays a journal, so it gets a copy.
    with tempfile.TemporaryDirectory() as folder:
        for ending in ("", "-wal", "-journal"):
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}{ending}", Path(folder, f"bag{ending}"))
        with closing(sqlite3.connect(Path(folder, "bag"))) as database, suppress(sqlite3.Error):
            database.execute("PRAGMA writable_schema = ON")  # accept a file that is too short
            topics = {
                key: rest for key, *rest in database.execute("SELECT id, name, type FROM topics")
            }
            last_found = 0
            for key in itertools.count(1):
                if key > last_found + _SQLITE_MISSES_AT_END:
                    return
                with suppress(sqlite3.Error, KeyError):
                    query = "SELECT topic_id, timestamp, data FROM messages WHERE id = ?"
                    for topic, recorded_ns, data in database.execute(query, (key,)).fetchall():
                        last_found = key
                        yield RawMessage(topics[topic][0], topics[topic][1], recorded_ns, data)


def _sized(stream: BinaryIO) -> bytes:
    return stream.read(min(struct.unpack("<I", stream.read(4))[0], MAX_UNPACKED_BYTES))


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    stream = io.BytesIO(data)
    fields = {}
    while stream.tell() < len(data):
        name, _, value = _sized(stream).partition(b"=")
        fields[name] = value
    return fields
