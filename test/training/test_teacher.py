import pytest
import torch

from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.thermal.tone_mapping import ToneMapper
from yolo_cr_ros.training import teacher
from yolo_cr_ros.training.hardware import Hardware

CPU = Hardware(torch.device("cpu"), torch.float32)
CANVAS = (128, 192)


def test_the_int8_teacher_gives_the_lessons_of_the_float_one(street, monkeypatch):
    pytest.importorskip("openvino")
    checkpoint = Checkpoint.load("edge")
    quick = teacher.open_teacher(checkpoint, CPU, CANVAS)
    monkeypatch.setattr(teacher, "suits_openvino", lambda: False)
    exact = teacher.open_teacher(checkpoint, CPU, CANVAS)
    assert type(quick) is not type(exact)

    # Two unlike canvases, so that a mix-up within the batch shows.
    picture = ToneMapper()(street[25].image)
    crops = [picture[200:328, left : left + 192] for left in (100, 380)]
    grey = torch.stack([torch.tensor(crop) for crop in crops])[:, None].float()
    lessons = [each(grey) for each in (quick, exact)]
    outputs = [[lesson.side_logits, lesson.class_logits, *lesson.pyramid] for lesson in lessons]
    for rounded, true in zip(*outputs, strict=True):
        assert rounded.shape == true.shape
        assert (rounded - true).std() < 0.15 * true.std()
