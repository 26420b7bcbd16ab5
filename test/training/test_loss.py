import torch
from hypothesis import given
from hypothesis import strategies as st
from samples import TINY
from small_training import small

from yolo_cr_ros.model.decoding import grid_points
from yolo_cr_ros.model.network import Network
from yolo_cr_ros.training.assignment import assign
from yolo_cr_ros.training.confounders import ClassMeans
from yolo_cr_ros.training.loader import Batch
from yolo_cr_ros.training.loss import DetectionLoss

SIDE = 128
LOSS = DetectionLoss(TINY, small(canvas=(SIDE, SIDE)))


def batch_of(boxes):
    zeros = torch.zeros(len(boxes), dtype=torch.long)
    labelled = torch.tensor([True, False]).view(1, 2, 1, 1).expand(1, 2, 4, 4)
    return Batch(
        torch.rand(1, 1, SIDE, SIDE) * 255,
        labelled,
        torch.tensor(boxes).view(-1, 4).float(),
        zeros,
        zeros,
    )


@given(st.floats(0, SIDE - 2), st.floats(0, SIDE - 2), st.floats(2, SIDE), st.floats(2, SIDE))
def test_every_box_however_small_teaches_some_points_once(x, y, width, height):
    box = [x, y, min(x + width, SIDE), min(y + height, SIDE)]
    grid = torch.tensor(grid_points(SIDE, SIDE, TINY.strides))
    guesses = torch.hstack([grid[:, :2] - grid[:, 2:], grid[:, :2] + grid[:, 2:]])
    assigned = assign(batch_of([box, box]), guesses, torch.zeros(len(grid), 2), grid, TINY)
    taught = assigned.points[assigned.quality > 0]
    assert 0 < len(taught) == len(taught.unique())
    assert 0 < assigned.quality.max() <= 1


def test_an_unlabelled_class_is_not_taught_as_background():
    for boxes in ([[10, 10, 40, 50]], []):
        network, batch = Network(TINY, 2), batch_of(boxes)
        sum(LOSS(network(batch.grey), batch).values()).backward()
        labelled, unlabelled = network.heads[0].class_logits.bias.grad
        assert labelled != 0
        assert unlabelled == 0
        assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


def test_padding_changes_no_loss():
    network, batch = Network(TINY, 2), batch_of([[10, 10, 40, 50], [0, 0, 9, 9]])
    padded = batch_of([[10, 10, 40, 50], [0, 0, 9, 9], [0, 0, 0, 0], [0, 0, 0, 0]])
    outputs = network(batch.grey)
    torch.testing.assert_close(LOSS(outputs, padded), LOSS(outputs, batch))


def test_a_class_without_examples_has_a_zero_entry():
    means = ClassMeans(3, 2)
    means.add(torch.tensor([[1.0, 0], [3, 0], [0, 5]]), torch.tensor([0, 0, 2]))
    entries = means.entries()
    assert not entries[1].any()
    torch.testing.assert_close((entries[[0, 2]] / 3).square().mean(1), torch.ones(2))
