"""Tracks as annotations, which Foxglove draws over the camera's own image."""

from typing import Any

from std_msgs.msg import Header

from yolo_cr_ros.messages.live.build import build
from yolo_cr_ros.pipeline.captions import Caption, Rectangle, captions_of, class_colour, lay_out
from yolo_cr_ros.pipeline.observation import Observation

_LINE_LOOP = 2
_LETTER_WIDTH = 0.6  # of the font's size
_LINE_HEIGHT = 1.25


def to_annotations(header: Header, seen: Observation) -> Any:
    rows, columns = seen.grey.shape
    font_size = max(8.0, columns / 55)
    captions = captions_of(seen)
    outlines = [_outline(header, caption) for caption in captions]
    if notice := seen.fault or seen.warning:
        captions.insert(0, Caption((0, 0, 0, 0), "person", notice))  # in that class's red

    widths = [len(caption.text) * font_size * _LETTER_WIDTH for caption in captions]
    boxes = [caption.xyxy for caption in captions]
    places = lay_out(boxes, widths, font_size * _LINE_HEIGHT, (0, 0, columns, rows))
    texts = [
        _text(header, caption, place, font_size)
        for caption, place in zip(captions, places, strict=True)
        if place
    ]
    # Synchronising, Foxglove holds the picture until an annotation with its stamp arrives.
    outlines = outlines or [
        build("foxglove_msgs/PointsAnnotation", timestamp=header.stamp, type=_LINE_LOOP)
    ]
    message = build("foxglove_msgs/ImageAnnotations", points=outlines, texts=texts)
    if hasattr(message, "timestamp"):  # newer releases
        message.timestamp = header.stamp
    return message


def _outline(header: Header, caption: Caption) -> Any:
    left, top, right, bottom = caption.xyxy
    corners = ((left, top), (right, top), (right, bottom), (left, bottom))
    return build(
        "foxglove_msgs/PointsAnnotation",
        timestamp=header.stamp,
        type=_LINE_LOOP,
        points=[_point(*corner) for corner in corners],
        outline_color=_colour(caption.label, 1.0 if caption.measured else 0.4),
        thickness=1.5,
    )


def _text(header: Header, caption: Caption, place: Rectangle, font_size: float) -> Any:
    return build(
        "foxglove_msgs/TextAnnotation",
        timestamp=header.stamp,
        position=_point(place[0], place[3]),  # its lower left corner
        text=caption.text,
        font_size=font_size,
        text_color=_colour(caption.label, 1.0),
        background_color=build("foxglove_msgs/Color", a=0.8),
    )


def _point(x: float, y: float) -> Any:
    return build("foxglove_msgs/Point2", x=float(x), y=float(y))


def _colour(label: str, opacity: float) -> Any:
    blue, green, red = (value / 255 for value in class_colour(label))
    return build("foxglove_msgs/Color", r=red, g=green, b=blue, a=opacity)
