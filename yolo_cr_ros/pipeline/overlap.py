"""Keeps the network busy: while it runs on one frame, others are prepared and finished."""

import queue
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.selection import Candidates
from yolo_cr_ros.pipeline.stream import Prepared, infer

Tag = TypeVar("Tag")

_FRAMES_AHEAD = 4
_PATIENCE_SECONDS = 5.0
# Frame numbers. From the second on, the backend runs as two halves, which take a moment to load.
_THREADS_START_AT = (0, 16)


class _Request(NamedTuple):
    frame: Prepared
    share_cores: bool
    candidates: "Future[Candidates | None]"


def observe_overlapped(
    frames: Iterable[tuple[Tag, Prepared]],
) -> Iterator[tuple[Tag, Observation | Exception]]:
    """Give what `Stream.observe` would for each frame, in order, or what it would have raised.

    Only the network runs on other threads. `frames` is read a few frames ahead on the caller's,
    so a generator that decodes and prepares each frame does that beside the network. It should
    end rather than wait for a frame, as nothing is finished while it waits.

    Args:
        frames: Prepared frames of any streams, each with a tag that comes back with its result.
    """
    requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
    waiting: deque[tuple[Tag, _Request]] = deque()
    threads: list[threading.Thread] = []
    try:
        for number, (tag, prepared) in enumerate(frames):
            if number in _THREADS_START_AT:
                # A daemon, so that a backend that hangs cannot keep the process from exiting.
                threads.append(threading.Thread(target=_serve, args=[requests], daemon=True))
                threads[-1].start()
            request = _Request(prepared, number >= _THREADS_START_AT[-1], Future())
            requests.put(request)
            waiting.append((tag, request))
            if len(waiting) > _FRAMES_AHEAD:
                yield _finish(*waiting.popleft())
    except Exception:  # a recording that breaks off keeps the frames before the break
        yield from (_finish(*entry) for entry in waiting)
        raise
    else:
        yield from (_finish(*entry) for entry in waiting)
    finally:
        for _, request in waiting:
            request.candidates.cancel()
        for _ in threads:
            requests.put(None)
        # A thread that is inside the runtime as the process exits can crash it. One may also be
        # the last to hold the backend, and enters the runtime to free it.
        for thread in threads:
            thread.join(_PATIENCE_SECONDS / len(threads))


def _serve(requests: "queue.SimpleQueue[_Request | None]") -> None:
    for prepared, share_cores, future in iter(requests.get, None):
        if not future.set_running_or_notify_cancel():
            continue
        try:
            future.set_result(infer([prepared], share_cores)[0])
        except Exception as error:  # each runtime has exceptions of its own
            future.set_exception(error)


def _finish(tag: Tag, request: _Request) -> tuple[Tag, Observation | Exception]:
    try:
        return tag, request.frame.stream.finish(request.frame, request.candidates.result())
    except Exception as error:  # one frame's failure must not lose those behind it
        return tag, error
