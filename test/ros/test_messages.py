import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import deserialize_message
from std_msgs.msg import Header
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    Detection3DArray,
    ObjectHypothesisWithPose,
)

from yolo_cr_ros import InputError
from yolo_cr_ros.messages.detections_cdr import detections_cdr
from yolo_cr_ros.messages.live import images
from yolo_cr_ros.ros import publishers

TEXT = st.text("ab/ é路", max_size=9)
BOX = st.tuples(
    st.tuples(*[st.floats(0, 4096)] * 4),
    st.lists(st.tuples(TEXT, st.floats(0, 1)), min_size=1, max_size=2),
    st.none() | st.integers(0, 10**12),
)


@given(st.integers(-5, 2**31 - 1), st.integers(0, 10**9), TEXT, st.lists(BOX, max_size=4))
def test_ros_reads_our_bytes_as_the_message_that_they_stand_for(sec, nanosec, frame_id, boxes):
    header = Header(frame_id=frame_id)
    header.stamp.sec, header.stamp.nanosec = sec, nanosec
    expected = Detection2DArray(header=header)
    for (left, top, right, bottom), results, track in boxes:
        detection = Detection2D(header=header, id="" if track is None else str(track))
        box, centre = detection.bbox, detection.bbox.center.position
        centre.x, centre.y = (left + right) / 2, (top + bottom) / 2
        box.size_x, box.size_y = right - left, bottom - top
        for label, score in results:
            result = ObjectHypothesisWithPose()
            result.hypothesis.class_id, result.hypothesis.score = label, score
            detection.results.append(result)
        expected.detections.append(detection)
    written = detections_cdr(sec, nanosec, frame_id, boxes)
    assert deserialize_message(written, Detection2DArray) == expected


def test_another_field_layout_is_refused(monkeypatch):
    publishers.check_detection_layout()
    monkeypatch.setattr(publishers, "Detection2DArray", Detection3DArray)
    with pytest.raises(InputError, match="vision_msgs"):
        publishers.check_detection_layout()


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4"])
@pytest.mark.parametrize("padding", [0, 3])
def test_live_images_read_as_a_bags_do(dtype, padding, monkeypatch):
    pixels = np.arange(20 * 32).reshape(20, 32).astype(dtype)
    message = images.to_image(Header(), np.pad(pixels, ((0, 0), (0, padding))))
    message.width = 32
    if not padding:  # cv_bridge's to read
        monkeypatch.delattr(images, "message_to_image")
    decoded = images.to_array(message)
    assert decoded.dtype == pixels.dtype
    np.testing.assert_array_equal(decoded, pixels)
