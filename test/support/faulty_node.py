"""The real node, whose backend is slow, throws on every third frame, or hangs on the twentieth."""

import itertools
import sys
import time

from yolo_cr_ros import detector
from yolo_cr_ros.ros.main import main

open_backend, fault = detector.open_backend, sys.argv.pop(1)


def open_faulty_backend(*arguments):
    backend, calls = open_backend(*arguments), itertools.count(1)
    predict = backend.predict

    def faulty(canvas):
        if fault == "slow":
            time.sleep(0.12)
        elif fault == "hangs":
            time.sleep(4 * (next(calls) == 20))
        elif next(calls) % 3 == 0:
            raise RuntimeError("the device fell off the bus")
        return predict(canvas)

    backend.predict = faulty
    return backend


detector.open_backend = open_faulty_backend
sys.exit(main())
