"""Spreads steps over CUDA streams, so that a captured graph runs independent ones side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch


@dataclass(frozen=True, eq=False)
class Step:
    launch: Callable[[], None]
    after: Sequence["Step"]


def assign_lanes(steps: Sequence[Step], count: int) -> list[int]:
    """Each step's lane: if it can be, one whose last step it has to wait for anyway."""
    ancestors: dict[Step, set[Step]] = {}
    last_steps: dict[int, Step | None] = dict.fromkeys(range(count))  # the longest idle first
    lanes = []
    for step in steps:
        ancestors[step] = set(step.after).union(*(ancestors[each] for each in step.after))
        direct = [lane for lane, last in last_steps.items() if last in step.after]
        free = [lane for lane, last in last_steps.items() if not last or last in ancestors[step]]
        lane = (direct[-1:] or free or list(last_steps))[0]
        del last_steps[lane]
        last_steps[lane] = step
        lanes.append(lane)
    return lanes


def launch_in_branches(steps: Sequence[Step], streams: Sequence[torch.cuda.Stream]) -> None:
    """The work starts after the current stream's, and the current stream then waits for it."""
    origin = torch.cuda.current_stream()
    for stream in streams:
        stream.wait_stream(origin)
    done: dict[Step, torch.cuda.Event] = {}
    for step, lane in zip(steps, assign_lanes(steps, len(streams)), strict=True):
        stream = streams[lane]
        for earlier in step.after:
            stream.wait_event(done[earlier])
        with torch.cuda.stream(stream):
            step.launch()
        done[step] = stream.record_event()
    for stream in streams:
        origin.wait_stream(stream)
