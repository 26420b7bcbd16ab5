import numpy as np
import pytest
from samples import detections
from scored import record

from yolo_cr_ros.evaluation.objects import labelled_objects
from yolo_cr_ros.evaluation.records import tally_of
from yolo_cr_ros.io.truth import Box

pytest.importorskip("scipy")

from yolo_cr_ros.evaluation.tracking import count_tracking, duration, pooled_figures

A = (10, 10, 30, 50)
B = (100, 10, 120, 50)
PAIR = [Box("person", A, track=7), Box("person", B, track=8)]


def tracking_scores(records):
    """The figures of records whose `found` has track ids, over the labelled classes."""
    tally = tally_of(records)
    objects, is_video = labelled_objects(tally)
    labelled = [tally.classes[label] for label in np.unique(tally.truths["label"])]
    counts = count_tracking(tally, tally.tracks, objects, labelled) if is_video else {}
    return pooled_figures(list(counts.values()), duration(tally))


def scores_of(tracks, truth=PAIR, numbers=None):
    """`tracks` has, for each frame, the ids of boxes at A and then at B."""
    found = [detections([A, B][: len(ids)], tracks=ids) for ids in tracks]
    numbers = numbers or range(len(found))
    return tracking_scores(record(truth, *pair) for pair in zip(found, numbers, strict=True))


@pytest.mark.parametrize(
    ("tracks", "switches", "idf1", "hota"),
    [
        ([(1, 2)] * 4, 0, 100, 100),
        ([(1, 2)] * 3 + [(2, 1)], 2, 75, 100 * np.sqrt((3 * 3 / 5 + 1 / 7) / 4)),
        ([(1, 2)] * 2 + [(3, 2)] * 2, 1, 75, 100 * np.sqrt(0.75)),
        ([(1, 2), (), (), (1, 2)], 0, 200 / 3, 50),
        ([()] * 4, 0, 0, 0),
    ],
    ids=["steady", "swapped", "reborn", "gap", "nothing"],
)
def test_identity(tracks, switches, idf1, hota):
    scores = scores_of(tracks)
    assert [scores[key] for key in ("id_switches", "idf1", "hota")] == pytest.approx(
        [switches, idf1, hota]
    )


def test_dropouts_and_time_to_first_report():
    scores = scores_of([(), (), (1,), (), (1,), (), (1,), ()])
    assert scores["dropouts"] == 2  # the last loss is the end of the track
    assert scores["time_to_first_report"]["median"] == pytest.approx(0.2)
    assert (scores["objects"], scores["never_reported"]) == (2, 1)


def test_false_tracks_a_minute():
    scores = scores_of([(1, 2)] * 10 + [(1, 3)] * 10, PAIR[:1])
    assert scores["false_tracks"] == 2
    assert scores["false_tracks_per_minute"] == pytest.approx(60)


def test_a_track_in_a_crowd_is_not_false():
    scores = scores_of([(1, 2)] * 4, [PAIR[0], Box("person", (90, 0, 300, 60), crowd=True)])
    assert (scores["false_tracks"], scores["hota"], scores["objects"]) == (0, 100, 1)


def test_each_clip_numbers_its_objects_afresh():
    scores = scores_of([(1, 2)] * 2 + [(3, 4)] * 2, numbers=[0, 1, 50, 51])
    assert (scores["id_switches"], scores["objects"]) == (0, 4)


def test_labels_without_ids_are_linked_in_a_video_but_not_in_stills():
    nameless = [Box("person", A), Box("person", B)]
    tracks = [(1, 2)] * 5 + [(3, 2)] * 5
    assert scores_of(tracks, nameless) == scores_of(tracks)
    assert scores_of(tracks, nameless, range(0, 500, 50)) is None
