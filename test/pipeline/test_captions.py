import itertools

import numpy as np
from drives import Thing, box_of, drive

from yolo_cr_ros.detections import box_iou
from yolo_cr_ros.pipeline.captions import describe, lay_out


def test_a_caption_gives_the_range_and_a_short_time_to_collision():
    def scene(time):
        return [Thing(24 - 6 * time), Thing(8 + time, 2)]

    *_, (_, _, tracks) = drive(scene, 2.03, noise=0)
    assert describe(tracks, 0) == "person 1: 12 m, TTC 2.0 s"
    assert describe(tracks, 1) == "person 2: 10 m"


def test_the_labels_of_a_group_cover_neither_each_other_nor_the_group():
    group = [tuple(box_of(Thing(15 + place, -6 - place / 3))) for place in range(8)]
    places = np.array(lay_out(group, [150] * 8, 14, (0, 0, 640, 512)))
    assert (places >= 0).all()
    assert (places[:, 2] <= 640).all()
    for first, second in itertools.combinations(places, 2):
        assert box_iou(first[None], second[None]) < 1e-3
    assert (box_iou(places, np.array(group)) < 1e-3).all()


def test_someone_who_fills_the_picture_still_has_a_label():
    assert lay_out([(200, 0, 400, 512)], [150], 14, (0, 0, 640, 512)) == [(200, 0, 350, 14)]
