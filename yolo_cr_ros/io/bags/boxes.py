"""Ground truth and recorded detections from a bag's Detection2DArray topics."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from yolo_cr_ros.class_names import canonical
from yolo_cr_ros.detections import Detections
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.io.bags.recording import Recording
from yolo_cr_ros.io.bags.types import CROWD, DETECTIONS
from yolo_cr_ros.io.truth import Box, Truth
from yolo_cr_ros.messages.vision_definitions import detection_xyxy, stamp_ns


def truth_topics(recording: Recording) -> dict[str, int]:
    """The topics of boxes that have "truth" in their name, with their counts."""
    topics = recording.topics(DETECTIONS)
    return {name: count for name, count in topics.items() if "truth" in name.lower()}


def read_truths(recording: Recording, topic: str | None) -> dict[int, Truth]:
    """By image stamp. Unless it is named, the topic is the one with "truth" in its name."""
    topics = recording.topics(DETECTIONS)
    named = truth_topics(recording)
    if topics and not topic and not named:
        raise InputError(
            f"{recording.path}: name the ground truth with --truth-topic: {', '.join(topics)}"
        )
    topic = recording.choose_topic(
        topic, topics if topic else named, "ground-truth", "--truth-topic"
    )
    return {
        stamp: Truth.of([box for _, box in boxes])
        for stamp, boxes in _scored_boxes(recording, topic)
    }


def read_detections(recording: Recording, topic: str) -> dict[int, Detections]:
    topic = recording.choose_topic(
        topic, recording.topics(DETECTIONS), "detections", "--detections-topic"
    )
    answers = {}
    for stamp, scored in _scored_boxes(recording, topic):
        scored.sort(key=lambda pair: -pair[0])
        boxes = Truth.of([box for _, box in scored])
        scores = np.array([score for score, _ in scored], np.float32)
        answers[stamp] = Detections(
            boxes.xyxy.astype(np.float32), scores, list(map(canonical, boxes.labels)), boxes.tracks
        )
    return answers


def _scored_boxes(
    recording: Recording, topic: str
) -> Iterator[tuple[int, list[tuple[float, Box]]]]:
    stamps: set[int] = set()
    tracks = {"": -1}

    def scored(detection: Any) -> tuple[float, Box]:
        hypotheses = [result.hypothesis for result in detection.results]
        best = max(hypotheses, key=lambda hypothesis: hypothesis.score)
        crowd = any(hypothesis.class_id == CROWD for hypothesis in hypotheses[1:])
        track = tracks.setdefault(detection.id, len(tracks))
        return best.score, Box(best.class_id, detection_xyxy(detection), crowd, track)

    for _, message in recording.messages(topic):
        if message is None:
            continue
        stamp = stamp_ns(message.header)
        if stamp in stamps:
            raise InputError(
                f"{topic} repeats the stamp {stamp}, so its boxes cannot be paired with frames"
            )
        stamps.add(stamp)
        yield stamp, [scored(detection) for detection in message.detections if detection.results]
    if not stamps:
        raise InputError(
            f"{topic} in {recording.path} is corrupt, or not of vision_msgs 4 for ROS 2"
        )
