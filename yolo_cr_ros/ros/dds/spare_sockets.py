"""Room for a large frame where Linux caps each socket's buffer below its size.

Fast DDS sends a frame as one burst of 64 kB fragments, of which a socket holds six under the
common cap. It sends the burst to every port that a subscriber announces. So we announce spare
loopback ports, and a kernel filter on each keeps only its own part of the burst. The usual port
stays unfiltered, and Fast DDS puts the parts together and ignores repeats.
"""

import ctypes
import socket
import struct
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from yolo_cr_ros.ros.dds.buffers import buffer_shortfall

# The first and last fragment of each spare. Fast DDS expects at most four ports in all.
SHARES = ((6, 11), (12, 17), (18, 255))

_UDP_AND_RTPS_HEADER_BYTES = 8 + 20
# A submessage's id, and the offsets of two fields in it: RTPS 2.3, section 9.4.5.
_DATA_FRAG = 0x16
_LENGTH_AT = 2
_FRAGMENT_NUMBER_AT = 24
_SO_ATTACH_FILTER = 26
# Classic BPF, from linux/filter.h. A is the accumulator and X the index.
_SET_X = 0x01
_LOAD_BYTE_PAST_X = 0x50
_ADD = 0x04
_ADD_X = 0x0C
_A_TO_X = 0x07
_IF_EQUAL = 0x15
_IF_ABOVE = 0x25
_IF_AT_LEAST = 0x35
_KEEP_BYTES = 0x06


def spare_ports() -> list[int]:
    """Free ports for the spares; none where one socket is large enough."""
    if not buffer_shortfall():
        return []
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in SHARES]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


def share_fragments(ports: Sequence[int]) -> None:
    """Filter this process's sockets on `ports`. Fast DDS opens them with the first node."""
    if not ports:
        return
    shares = dict(zip(ports, SHARES, strict=True))
    for descriptor in Path("/proc/self/fd").iterdir():
        # Most descriptors are no sockets. A spare without its filter only hears repeats.
        with (
            suppress(OSError),
            socket.fromfd(int(descriptor.name), socket.AF_INET, socket.SOCK_DGRAM) as copy,
        ):
            option = partial(copy.getsockopt, socket.SOL_SOCKET)
            udp = (option(socket.SO_DOMAIN), option(socket.SO_TYPE)) == (copy.family, copy.type)
            if udp and (share := shares.get(copy.getsockname()[1])):
                _keep_fragments(copy, *share)


def _keep_fragments(spare: socket.socket, first: int, last: int) -> None:
    # An instruction is its code, how many to skip if true and if false, and its constant.
    pass_other_submessage = [
        (_LOAD_BYTE_PAST_X, 0, 0, 0),
        (_IF_EQUAL, 4, 0, _DATA_FRAG),
        (_LOAD_BYTE_PAST_X, 0, 0, _LENGTH_AT),
        (_ADD, 0, 0, 4),
        (_ADD_X, 0, 0, 0),
        (_A_TO_X, 0, 0, 0),
    ]
    program = [
        (_SET_X, 0, 0, _UDP_AND_RTPS_HEADER_BYTES),
        *pass_other_submessage * 3,  # a destination and a time stamp come first
        (_LOAD_BYTE_PAST_X, 0, 0, 0),
        (_IF_EQUAL, 0, 4, _DATA_FRAG),
        (_LOAD_BYTE_PAST_X, 0, 0, _FRAGMENT_NUMBER_AT),
        (_IF_AT_LEAST, 0, 2, first),
        (_IF_ABOVE, 1, 0, last),
        (_KEEP_BYTES, 0, 0, 2**32 - 1),
        (_KEEP_BYTES, 0, 0, 0),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    spare.setsockopt(
        socket.SOL_SOCKET,
        _SO_ATTACH_FILTER,
        struct.pack("HP", len(program), ctypes.addressof(code)),
    )
