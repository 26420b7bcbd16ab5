"""The real node, whose backend goes wrong in the way that the first argument names on SIGUSR1."""

import ctypes
import signal
import sys
import threading
import time

from yolo_cr_ros import detector
from yolo_cr_ros.ros import main

open_backend = detector.open_backend
fault, _, amount = sys.argv.pop(1).partition("=")
armed = threading.Event()
signal.signal(signal.SIGUSR1, lambda *_: armed.set())


def go_wrong():
    if fault == "slow":
        time.sleep(float(amount))
    elif fault == "throws":
        armed.clear()
        raise RuntimeError("the device fell off the bus")
    elif fault == "hangs-with-the-gil":
        while True:
            ctypes.PyDLL(None).pause()
    else:
        if fault == "hangs-once":
            armed.clear()
        threading.Event().wait()


def open_faulty_backend(*arguments):
    print("opening a backend", flush=True)
    if fault == "hangs-for-good" and armed.is_set():
        raise RuntimeError("the device is gone")
    backend = open_backend(*arguments)
    predict = backend.predict

    def faulty(canvas):
        if armed.is_set():
            go_wrong()
        return predict(canvas)

    backend.predict = faulty
    return backend


if fault == "hangs-with-the-gil":
    main._FROZEN_PYTHON_SECONDS = 3
detector.open_backend = open_faulty_backend
sys.exit(main.main())
