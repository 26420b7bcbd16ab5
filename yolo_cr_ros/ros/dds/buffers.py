"""The kernel's cap on a socket's buffer, which decides whether a large frame fits."""

from pathlib import Path
from typing import NamedTuple

ENOUGH_BYTES = 4 * 1024 * 1024
LIMIT_FILE = Path("/proc/sys/net/core/rmem_max")


class Shortfall(NamedTuple):
    problem: str
    fix: str


def receive_buffer_limit() -> int:
    return int(LIMIT_FILE.read_text()) if LIMIT_FILE.exists() else ENOUGH_BYTES


def buffer_shortfall() -> Shortfall | None:
    limit = receive_buffer_limit()
    if limit >= ENOUGH_BYTES:
        return None
    return Shortfall(
        f"net.core.rmem_max is {limit}, so large best-effort frames may be lost",
        f"sudo sysctl -w net.core.rmem_max={ENOUGH_BYTES}, and keep it in /etc/sysctl.d/",
    )
