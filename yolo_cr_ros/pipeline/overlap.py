"""Keeps the network busy: while it runs on one frame, others are prepared and finished."""

import queue
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

from yolo_cr_ros.pipeline.observation import Observation
from yolo_cr_ros.pipeline.selection import Candidates
from yolo_cr_ros.pipeline.stream import Prepared, infer

Tag = TypeVar("Tag")
_Request = tuple[Prepared, Future[Candidates | None]]


def observe_overlapped(
    frames: Iterable[tuple[Tag, Prepared]],
) -> Iterator[tuple[Tag, Observation | Exception]]:
    """Give what `Stream.observe` would for each frame, in order, or what it would have raised.

    Only the network runs on another thread. `frames` is read a few frames ahead on the caller's,
    so a generator that decodes and prepares each frame does that beside the network. It should
    end rather than wait for a frame, as nothing is finished while it waits.

    Args:
        frames: Prepared frames of any streams, each with a tag that comes back with its result.
    """
    requests: queue.SimpleQueue[_Request | None] = queue.SimpleQueue()
    # A daemon, so that a backend that hangs cannot keep the process from exiting.
    threading.Thread(target=_serve, args=(requests,), name="network", daemon=True).start()
    waiting: deque[tuple[Tag, _Request]] = deque()
    try:
        for tag, prepared in frames:
            request: _Request = (prepared, Future())
            requests.put(request)
            waiting.append((tag, request))
            if len(waiting) > 1:
                yield _finish(*waiting.popleft())
    except Exception:  # a recording that breaks off keeps the frames before the break
        yield from (_finish(*entry) for entry in waiting)
        raise
    else:
        yield from (_finish(*entry) for entry in waiting)
    finally:
        requests.put(None)


def _serve(requests: "queue.SimpleQueue[_Request | None]") -> None:
    for prepared, future in iter(requests.get, None):
        try:
            future.set_result(infer([prepared])[0])
        except Exception as error:  # each runtime has exceptions of its own
            future.set_exception(error)


def _finish(tag: Tag, request: _Request) -> tuple[Tag, Observation | Exception]:
    prepared, future = request
    try:
        return tag, prepared.stream.finish(prepared, future.result())
    except Exception as error:  # one frame's failure must not lose those behind it
        return tag, error
