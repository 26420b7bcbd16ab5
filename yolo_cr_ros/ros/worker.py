"""Runs the network off the executor's thread, so that health is watched whatever it does."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.selection import Candidates
from yolo_cr_ros.pipeline.stream import Prepared, infer


class Job(NamedTuple):
    frame: Prepared
    deliver: Callable[[Observation | Exception], None]  # called on a worker's thread


class Turn(NamedTuple):
    """A thread's work on one batch. Finishing counts, since it may run the network again."""

    frame: Prepared  # the first of its batch
    began: float  # by time.monotonic


class Worker:
    """Keeps only each camera's newest frame, and serves the cameras in turn.

    With several cameras there are two threads, so that one camera's work overlaps with another's
    network. A camera's frames are never in both at once, and so finish in their order.
    """

    def __init__(self, cameras: int) -> None:
        self.latest_seconds = 0.0  # what the latest turn at the network took
        self.canvas_shapes: set[tuple[int, ...]] = set()  # all that the network has got through
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, Job] = {}
        self._in_hand: set[Hashable] = set()
        self._turns: dict[threading.Thread, Turn] = {}
        self._inferring = 0
        self._delivering = threading.Lock()
        self._discards = 0
        self._stopped = False
        # Daemons, so that a backend that hangs cannot keep the process from exiting.
        self._threads = [
            threading.Thread(target=self._work, name="inference", daemon=True)
            for _ in range(min(cameras, 2))
        ]
        for thread in self._threads:
            thread.start()

    @property
    def turn(self) -> Turn | None:
        """The turn that has been under way longest, if any is."""
        with self._changed:
            return next(iter(self._turns.values()), None)

    def submit(self, camera: Hashable, job: Job) -> bool:
        """True if this replaced a job. It keeps that job's place, so no camera starves."""
        with self._changed:
            replaced = camera in self._waiting
            self._waiting[camera] = job
            self._changed.notify()
        return replaced

    def discard(self) -> None:
        """Deliver none of the frames submitted so far. This never waits for the network."""
        with self._changed:
            self._waiting.clear()
            self._discards += 1
        with self._delivering:  # a frame that is being published gets out first
            pass

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        self.discard()

    def join(self, seconds: float) -> None:
        """After `stop`, wait that long at most for the network to end its call."""
        deadline = time.monotonic() + seconds
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _work(self) -> None:
        while not self._stopped:
            self._serve_next()

    def _serve_next(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopped or self._next_batch())
            if self._stopped:
                return
            cameras = self._next_batch()
            jobs = [self._waiting.pop(camera) for camera in cameras]
            crowded = bool(self._waiting or self._in_hand)
            self._in_hand.update(cameras)
            self._inferring += 1
            self._turns[threading.current_thread()] = Turn(jobs[0].frame, time.monotonic())
            discards = self._discards

        results = _infer([job.frame for job in jobs], share_cores=crowded)
        with self._changed:
            self._inferring -= 1
            self._offer_work()
        for job, result in zip(jobs, results, strict=True):
            if discards != self._discards:
                break
            outcome = _finish(job.frame, result)
            with self._delivering:
                if discards == self._discards:
                    job.deliver(outcome)
        self._end_turn(cameras, jobs)

    def _next_batch(self) -> list[Hashable]:
        """The camera that has waited longest, and those that its backend can take along with it."""
        free = [camera for camera in self._waiting if camera not in self._in_hand]
        if not free:
            return []
        detector = self._waiting[free[0]].frame.detector
        batch_size = detector.backend.batch_size
        if batch_size > 1 and self._inferring:
            return []  # a GPU runs one batch at a time, and the next grows meanwhile
        alike = [camera for camera in free if self._waiting[camera].frame.detector is detector]
        return alike[:batch_size]

    def _offer_work(self) -> None:
        if self._next_batch():
            self._changed.notify()

    def _end_turn(self, cameras: list[Hashable], jobs: list[Job]) -> None:
        canvases = [job.frame.canvas for job in jobs if job.frame.canvas is not None]
        with self._changed:
            turn = self._turns.pop(threading.current_thread())
            if canvases:
                self.latest_seconds = time.monotonic() - turn.began
                self.canvas_shapes.update(canvas.pixels.shape for canvas in canvases)
            self._in_hand.difference_update(cameras)
            self._offer_work()


def _infer(frames: list[Prepared], share_cores: bool) -> list[Candidates | Exception | None]:
    for frame in frames:
        frame.stopwatch.lap("queue")
    try:
        return list(infer(frames, share_cores))
    except Exception as error:  # each runtime has exceptions of its own
        return [error] * len(frames)


def _finish(frame: Prepared, result: Candidates | Exception | None) -> Observation | Exception:
    if isinstance(result, Exception):
        return result
    try:
        return frame.stream.finish(frame, result)
    except Exception as error:  # one frame's failure must not end the thread
        return error
