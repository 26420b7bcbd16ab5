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

# The first and last fragment of each spare. Fast DDS expects at most four ports in all.
SHARES = ((6, 11), (12, 17), (18, 255))

_UDP_AND_RTPS_HEADER_BYTES = 8 + 20
_DATA_FRAG, _LENGTH_AT, _FRAGMENT_NUMBER_AT = 0x16, 2, 24  # RTPS 2.3, section 9.4.5
_SO_ATTACH_FILTER = 26
# Classic BPF, from linux/filter.h. A is the accumulator and X the index.
_SET_X, _LOAD_BYTE_PAST_X, _ADD, _ADD_X, _A_TO_X = 0x01, 0x50, 0x04, 0x0C, 0x07
_IF_EQUAL, _IF_ABOVE, _IF_AT_LEAST, _KEEP_BYTES = 0x15, 0x25, 0x35, 0x06


def free_ports() -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in SHARES]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


def share_fragments(ports: Sequence[int]) -> None:
    """Filter this process's sockets on `ports`. Fast DDS opens them with the first node."""
    shares = dict(zip(ports, SHARES, strict=False))
    for descriptor in Path("/proc/self/fd").iterdir() if ports else ():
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
