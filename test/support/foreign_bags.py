"""Bags made without our writer: by the mcap library, by plain SQL, and as ROS 1."""

import sqlite3
import struct
from contextlib import closing

import numpy as np
from mcap.writer import CompressionType, Writer
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

IMAGE = "sensor_msgs/msg/Image"


def stamp_of(number):
    return 1_700_000_000 * 10**9 + number * 33_000_000


def cdr_image(number, pixels, encoding="mono16"):
    """Serialised here by the CDR rules, so that no code is shared with the reader."""
    body = bytearray(struct.pack("<iI", *divmod(stamp_of(number), 10**9)))

    def aligned(layout, *values):
        body.extend(bytes(-len(body) % 4) + struct.pack(layout, *values))

    aligned("<I4s", 4, b"cam")
    aligned(
        f"<III{len(encoding) + 1}sB", *pixels.shape[:2], len(encoding) + 1, encoding.encode(), 0
    )
    aligned("<II", pixels[0].nbytes, pixels.nbytes)
    return b"\x00\x01\x00\x00" + bytes(body) + pixels.tobytes()


def write_mcap(
    path,
    messages,
    compression="NONE",
    topics=("/thermal",),
    first=0,
    chunk_size=50_000,
    msgtype=IMAGE,
    **options,
):
    with path.open("wb") as file:
        writer = Writer(
            file, chunk_size=chunk_size, compression=CompressionType[compression], **options
        )
        writer.start("ros2")
        schema = writer.register_schema(msgtype, "ros2msg", b"")
        channels = [writer.register_channel(topic, "cdr", schema) for topic in topics]
        for number, data in enumerate(messages, first):
            for channel in channels:
                writer.add_message(channel, stamp_of(number), data, stamp_of(number))
        writer.finish()
    return path


def write_ros1_mcap(path, frames):
    """As `mcap convert` makes of a ROS 1 bag."""
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=50_000)
        writer.start("ros1")
        schema = writer.register_schema("sensor_msgs/Image", "ros1msg", b"")
        channel = writer.register_channel("/thermal", "ros1", schema)
        for number, frame in enumerate(frames):
            header = struct.pack("<IIII3s", number, *divmod(stamp_of(number), 10**9), 3, b"cam")
            sizes = (*frame.shape, 6, b"mono16", 0, frame[0].nbytes, frame.nbytes)
            data = header + struct.pack("<III6sBII", *sizes) + frame.tobytes()
            writer.add_message(channel, stamp_of(number), data, stamp_of(number))
        writer.finish()
    return path


def fill_humble_db3(database, messages):
    """The tables of Humble's recorder, which stores no message definitions."""
    database.executescript(
        """
        CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
        INSERT INTO schema VALUES (3, 'humble');
        CREATE TABLE topics(id INTEGER PRIMARY KEY, name TEXT, type TEXT,
                            serialization_format TEXT, offered_qos_profiles TEXT);
        CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id INTEGER, timestamp INTEGER,
                              data BLOB);
        CREATE INDEX timestamp_idx ON messages (timestamp ASC);
        """
    )
    database.execute("INSERT INTO topics VALUES (1, '/thermal', ?, 'cdr', '')", (IMAGE,))
    rows = [(stamp_of(number), data) for number, data in enumerate(messages)]
    database.executemany("INSERT INTO messages(topic_id, timestamp, data) VALUES (1, ?, ?)", rows)
    database.commit()


def write_db3(path, messages):
    with closing(sqlite3.connect(path)) as database:
        fill_humble_db3(database, messages)
    return path


def write_ros1(path, frames, compression=None):
    store, writer = get_typestore(Stores.ROS1_NOETIC), rosbag1.Writer(path)
    writer.chunk_threshold = 50_000
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    with writer:
        connection = writer.add_connection("/thermal", IMAGE, typestore=store)
        for number, frame in enumerate(frames):
            stamp = store.types["builtin_interfaces/msg/Time"](*divmod(stamp_of(number), 10**9))
            header = store.types["std_msgs/msg/Header"](number, stamp, "cam")
            data = np.frombuffer(frame.tobytes(), np.uint8)
            image = store.types[IMAGE](header, *frame.shape, "mono16", 0, frame[0].nbytes, data)
            writer.write(connection, stamp_of(number), store.serialize_ros1(image, IMAGE))
    return path
