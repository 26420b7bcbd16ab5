"""A bag's image topic as a source of frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.bags.recording import Recording
from yolo_cr_ros.io.bags.types import COMPRESSED_IMAGE, IMAGE
from yolo_cr_ros.io.bags.vehicle import RecordedVehicle, first_camera_info
from yolo_cr_ros.io.source import Source, SourceFrame
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.messages.encodings import message_to_image
from yolo_cr_ros.messages.transports import USE_PNG
from yolo_cr_ros.messages.vision_definitions import stamp_ns

_VIDEO_TYPES = ("theora", "ffmpeg", "video", "h264")


class BagImages(Source):
    """The frames of one Image or CompressedImage topic."""

    def __init__(self, path: Path, topic: str | None) -> None:
        self.recording = Recording(path)
        topics = self.recording.topics(IMAGE, COMPRESSED_IMAGE)
        if not topics:
            _refuse_video_streams(self.recording)
        self._topic = self.recording.choose_topic(topic, topics, "image", "--topic")
        self.truths: dict[int, Truth] = {}  # by stamp; evaluation fills it
        super().__init__(str(path), topics[self._topic])

    def camera_info(self) -> dict[str, Any] | None:
        info = first_camera_info(self.recording, self._topic)
        if info is None:
            return None
        fields = {name.lower(): value for name, value in vars(info).items()}  # K and D in ROS 1
        plain = ("width", "height", "distortion_model", "binning_x", "binning_y")
        region = ("x_offset", "y_offset", "width", "height", "do_rectify")
        return {
            **{name: fields[name] for name in plain},
            **{name: fields[name].tolist() for name in "kdrp"},
            "roi": {name: getattr(info.roi, name) for name in region},
        }

    def __iter__(self) -> Iterator[SourceFrame]:
        seen = 0
        vehicle = RecordedVehicle(self.recording, self._topic)
        for topic, recorded_ns, message in self.recording.interleaved(
            [self._topic, *vehicle.topics]
        ):
            if topic != self._topic:
                vehicle.take(topic, message)
                continue
            seen += 1
            try:
                if message is None:
                    raise InputError("its bytes are corrupt")
                image = message_to_image(message)
            except InputError as error:
                self.skip(f"{self.name}, message {seen}: {error}")
                continue
            stamp = stamp_ns(message.header)
            yield SourceFrame(
                self.name,
                image,
                stamp,
                recorded_ns,
                message.header.frame_id,
                self.truths.get(stamp),
                seen - 1,
                vehicle=vehicle.state,
            )
        self.problems["files cut off or damaged"] = self.recording.damaged_files
        self.problems["frames lost to damage"] = max((self.count or 0) - seen, 0)


def _refuse_video_streams(recording: Recording) -> None:
    for topic, msgtype in recording.counts:
        if any(word in msgtype.lower() for word in _VIDEO_TYPES):
            raise InputError(
                f"{recording.path}: {topic} is a video stream ({msgtype}), which is not read; "
                f"decode it with image_transport's republish, or record again and {USE_PNG}"
            )
