from dataclasses import replace

import pytest
import torch
from samples import TINY
from torch.utils.flop_counter import FlopCounterMode

from yolo_cr_ros import Detector
from yolo_cr_ros.errors import InputError
from yolo_cr_ros.model.architecture import ARCHITECTURES
from yolo_cr_ros.model.checkpoint import Checkpoint
from yolo_cr_ros.model.folding import fold
from yolo_cr_ros.model.growing import inherit
from yolo_cr_ros.model.loading import build_network, dictionary_entries, weights_of
from yolo_cr_ros.model.network import Network


def cost(shape):
    """Millions of parameters, and GFLOPs at 640x640, with batch norms folded."""
    network = fold(Network(shape, 15))
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 1, 64, 64))
    return sum(p.numel() for p in network.parameters()) / 1e6, counter.get_total_flops() * 100 / 1e9


@pytest.fixture
def grey(street):
    return torch.tensor((street[0].image[192:320, 256:448] - 7000) / 2.2).float()[None, None]


@pytest.mark.parametrize(
    ("attention", "intervention", "published"),
    [
        (False, "none", (8.4, 21.9)),
        (True, "none", (13.4, 25.9)),
        (False, "causal", (8.8, 27.1)),
        (True, "causal", (13.8, 31.2)),
    ],
)
def test_the_variants_cost_what_the_paper_says(attention, intervention, published):
    shape = replace(ARCHITECTURES["paper"], attention=attention, intervention=intervention)
    assert cost(shape) == pytest.approx(published, rel=0.02)


def test_the_control_costs_what_ci_costs():
    edge = ARCHITECTURES["edge"]
    assert cost(replace(edge, intervention="plain")) == pytest.approx(cost(edge), rel=0.02)


@torch.no_grad()
def test_folding_changes_nothing(detector, grey):
    network = build_network(detector.checkpoint)
    before = network(grey)[:2]
    torch.testing.assert_close(fold(network)(grey)[:2], before, atol=2e-3, rtol=1e-3)


@torch.no_grad()
def test_a_grown_network_starts_where_its_parent_ended(detector, grey):
    parent, classes = build_network(detector.checkpoint), detector.checkpoint.classes
    child = Network(ARCHITECTURES["paper"], len(classes)).eval()
    inherit(child, classes[::-1], parent, classes)
    expected = parent(grey)
    torch.testing.assert_close(
        child(grey).class_logits.flip(-1), expected.class_logits, atol=2e-3, rtol=1e-3
    )
    assert dictionary_entries(child).any()


def test_a_wider_parent_is_refused(detector):
    classes = detector.checkpoint.classes
    with pytest.raises(InputError, match="wider"):
        inherit(Network(TINY, len(classes)), classes, build_network(detector.checkpoint), classes)


def test_a_checkpoint_owns_its_strides_and_bins(street, tmp_path):
    finer = replace(
        TINY, strides=(4, 8, 16, 32), neck=(8,) * 4, head_inputs=(8,) * 4, side_bins=(0, 1, 2, 4)
    )
    finer = replace(finer, intervention="none", input_size=64)
    Checkpoint(finer, ("car",), weights_of(Network(finer, 1)), None).save(tmp_path / "finer")
    found = Detector(tmp_path / "finer", confidence=0.0, iou=1.0, backend="torch")(street[0].image)
    assert len(found) > 16 * 12  # the points of stride 4 alone
