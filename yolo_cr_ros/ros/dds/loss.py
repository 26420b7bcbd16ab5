"""Says when DDS loses a camera's frames, and how to stop that."""

from rclpy.utilities import get_rmw_implementation_identifier

from yolo_cr_ros.ros.dds.buffers import buffer_shortfall

_FITS_A_STOCK_SOCKET_BYTES = 400_000


class LossAdvice:
    def __init__(self, topic: str) -> None:
        self._topic = topic
        shortfall = buffer_shortfall()
        self._fix = f"{shortfall.problem}; to fix it: {shortfall.fix}" if shortfall else None

    def warning(self, losing: bool, reliable: bool, frame_bytes: int) -> str | None:
        if losing:
            lost = f"DDS loses frames of {self._topic} on the way"
            return f"{lost}; {self._fix}" if self._fix else lost
        at_risk = not reliable and frame_bytes > _FITS_A_STOCK_SOCKET_BYTES
        # Cyclone DDS does not report what the network loses.
        if at_risk and "cyclone" in get_rmw_implementation_identifier():
            return self._fix
        return None
