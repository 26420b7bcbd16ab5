import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from yolo_cr_ros.backends.lanes import Lanes


@pytest.mark.parametrize("halves", [(), ("left", "right")])
def test_no_more_than_the_whole_is_ever_in_use(halves):
    whole = SimpleNamespace(halves=lambda: halves)
    lanes, in_use, seen = Lanes(whole), [], set()

    def work(_):
        with lanes.claim() as backend:
            name = "whole" if backend is whole else backend
            in_use.append(name)
            seen.add(tuple(sorted(in_use)))
            time.sleep(0.003)
            in_use.remove(name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
    assert seen - {("left",), ("right",), ()} == {("whole",), halves} - {()}
    with lanes.claim() as backend:
        assert backend is whole
