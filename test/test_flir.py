"""The accuracy that the manual states, on FLIR's real frames."""

import json
from dataclasses import replace

import numpy as np
import pytest
from samples import ROOT, cli

from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.datasets.playback import Labelled
from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.io.replay import replay
from yolo_cr_ros.model.checkpoint import SHIPPED_NAMES
from yolo_cr_ros.pipeline.setup import CameraSetup

pytest.importorskip("scipy")

from yolo_cr_ros import Detector
from yolo_cr_ros.evaluation.scoring import score_observations
from yolo_cr_ros.evaluation.summary import summarise
from yolo_cr_ros.evaluation.tally import LOWEST_SCORE


def summary_of(dataset, raw=False):
    source = Labelled(dataset, raw)
    detector = Detector()
    observed = replay(source, detector, CameraSetup(), LOWEST_SCORE)
    return summarise([score_observations(source, detector, observed)])


def stated_core_ap50(name):
    lines = (ROOT / "docs/model-card.md").read_text().splitlines()
    rows = [[cell.strip(" `*") for cell in line.split("|")] for line in lines]
    header = next(row for row in rows if set(SHIPPED_NAMES) <= set(row))
    return float(next(row for row in rows if "Core AP50" in row)[header.index(name)])


def core_ap50(flir, file, *options):
    assert cli("eval", flir, "--json", file, *options) == 0
    summary = json.loads(file.read_text())
    assert summary["frames_trained_on"] == 0
    return summary["core_ap50"]


@pytest.mark.parametrize("name", SHIPPED_NAMES)
def test_core_ap50_is_what_the_model_card_states(flir, tmp_path, name):
    # int8 rounds a little differently on each kind of CPU.
    measured = core_ap50(flir, tmp_path / "scores", "--checkpoint", name)
    assert measured == pytest.approx(stated_core_ap50(name), abs=1)


def test_int8_loses_under_a_point(flir, tmp_path):
    eager = core_ap50(flir, tmp_path / "eager", "--backend", "torch")
    assert core_ap50(flir, tmp_path / "default") >= eager - 1


def test_raw_frames_score_as_flirs_rendering_does(flir):
    dataset = read_dataset([flir], "val")
    dataset.frames = [frame for frame in dataset.frames if frame.raw_path]
    assert summary_of(dataset, raw=True)["core_ap50"] >= 0.97 * summary_of(dataset)["core_ap50"]


def test_training_frames_are_recognised(flir):
    dataset = read_dataset([flir], "train")
    dataset.frames = dataset.frames[:5]
    assert "WARNING: 5 of these 5 frames" in " ".join(summary_of(dataset)["notes"])


def test_track_ids_hold_through_a_video(flir):
    dataset = read_dataset([flir / "video_thermal_test"], "val")
    # The labels have no ids, but every object is in every frame, and overlaps itself in the next.
    previous = replace(dataset.frames[0].truth, tracks=np.arange(8))
    for number, frame in enumerate(dataset.frames):
        tracks = previous.tracks[box_iou(frame.truth.xyxy, previous.xyxy).argmax(1)]
        assert len(set(tracks)) == 8
        previous = replace(frame.truth, tracks=tracks)
        dataset.frames[number] = replace(frame, truth=previous)
    tracking = summary_of(dataset)["tracking"]
    # One person is lost for seconds, and two overlap. That gives 3 to 5, depending on the CPU.
    assert tracking["id_switches"] <= 6
    assert tracking["idf1"] > 50  # so that finding nothing cannot pass
