"""Chooses the tone mapping's `Look`, from training frames alone.

scripts/run python benchmarks/tone_fit.py RENDERED LABELLED_RAW UNLABELLED_RAW

The span is measured on frames that a camera rendered. The gains are those that give the most
confident road users on a drive that the weights never saw, at no cost on labelled frames. The
limit on noise is the middle one of those that do best on these frames with noise added.
"""

import argparse
import statistics
from itertools import product
from pathlib import Path

import numpy as np

from yolo_cr_ros import Detector
from yolo_cr_ros.datasets.layouts import read_dataset
from yolo_cr_ros.evaluation.records import Record, outcomes_by_class
from yolo_cr_ros.io.truth import Truth
from yolo_cr_ros.pipeline.inspection import CONFIDENT_SCORE, road_users
from yolo_cr_ros.thermal.images import Pixels, read_image
from yolo_cr_ros.thermal.rendering import single_channel
from yolo_cr_ros.thermal.tone_mapping import Look, ToneMapper

LINEARITIES = (0.3, 0.5)
DETAIL_GAINS = (1.0, 1.5, 2.0, 3.0)
NOISES = (2.0, 3.0, 4.0, 6.0, 8.0)
NOISE_SHARES = (0.005, 0.01, 0.02)  # of a frame's range
AFFORDABLE_F1 = 0.01


def span_of(dataset: Path) -> float:
    frames = read_dataset([dataset], "train").frames[::5]
    greys = (single_channel(read_image(frame.path)) for frame in frames)
    return float(np.median([np.ptp(np.percentile(grey, [1, 99])) for grey in greys]).round())


def with_noise(raw: Pixels, share: float, rng: np.random.Generator) -> Pixels:
    deviation = share * np.ptp(np.percentile(raw, [1, 99]))
    return (raw + rng.normal(0, deviation, raw.shape)).round().astype(raw.dtype)


def best_f1(detector: Detector, look: Look, frames: list[tuple[Pixels, Truth]]) -> float:
    """The mean over people and cars."""
    records = [
        Record("", None, raw.shape, truth, detector(ToneMapper(look)(raw))) for raw, truth in frames
    ]
    outcomes = outcomes_by_class(records, ["person", "car"]).values()
    return float(np.mean([outcome.curves()[2].max() for outcome in outcomes]))


def confident_road_users(detector: Detector, look: Look, frames: list[Pixels]) -> int:
    return sum(len(road_users(detector(ToneMapper(look)(raw)), CONFIDENT_SCORE)) for raw in frames)


def as_good_as_the_best(f1_scores: dict[Look, float]) -> list[Look]:
    least = max(f1_scores.values()) - AFFORDABLE_F1
    return [look for look, f1 in f1_scores.items() if f1 >= least]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rendered", type=Path, help="A data set of 8-bit frames.")
    parser.add_argument("labelled", type=Path, help="A data set with some raw frames.")
    parser.add_argument("unlabelled", type=Path, help="A folder of raw frames.")
    arguments = parser.parse_args()
    frames = read_dataset([arguments.labelled], "train").frames
    pictures = ((read_image(frame.path), frame.truth) for frame in frames)
    labelled = [(raw, truth) for raw, truth in pictures if raw.dtype != np.uint8]
    unlabelled = [read_image(path) for path in sorted(arguments.unlabelled.iterdir())[::2]]

    detector = Detector()
    span = span_of(arguments.rendered)
    gains = product(LINEARITIES, DETAIL_GAINS)
    looks = [Look(span, max(NOISES), *each) for each in gains]
    f1_scores = {look: best_f1(detector, look, labelled) for look in looks}
    counts = {look: confident_road_users(detector, look, unlabelled) for look in looks}
    for look in looks:
        print(f"{look}: F1 {f1_scores[look]:.3f}, {counts[look]} confident road users")
    clearest = max(as_good_as_the_best(f1_scores), key=counts.__getitem__)

    rng = np.random.default_rng(0)
    noisy = [(with_noise(raw, s, rng), truth) for raw, truth in labelled for s in NOISE_SHARES]
    looks = [clearest._replace(noise=noise) for noise in NOISES]
    f1_scores = {look: best_f1(detector, look, noisy) for look in looks}
    for look in looks:
        print(f"{look}: F1 {f1_scores[look]:.3f} with noise")
    print("chosen:", statistics.median_low(as_good_as_the_best(f1_scores)))


if __name__ == "__main__":
    main()
