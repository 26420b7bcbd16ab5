"""Where and in what precision a run trains."""

import ctypes
import math
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from yolo_cr_ros.model.architecture import Architecture
from yolo_cr_ros.training.recipe import Recipe

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3

_CACHE_SHARE_OF_MEMORY = 0.25
_MOST_CACHE_BYTES = 4 * 10**9  # holds FLIR's full download
_MOST_WORKERS = 16
# A step's memory, with room to spare. The stem's width stands for the whole network's.
_BYTES_A_PIXEL_AND_CHANNEL = 50


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    rank: int = 0
    processes: int = 1
    processes_here: int = 1  # on this machine

    @classmethod
    def find(cls) -> "Hardware":
        """A GPU if there is one, and this process's place among those that torchrun started."""
        if torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            fast_bfloat16 = torch.cuda.get_device_capability(device) >= (8, 0)
        else:
            device = torch.device("cpu")
            # Without these instructions bfloat16 is emulated, many times slower than float32.
            fast_bfloat16 = torch.cpu._is_avx512_bf16_supported()
        return cls(
            device,
            torch.bfloat16 if fast_bfloat16 else torch.float32,
            rank=int(os.environ.get("RANK", 0)),
            processes=int(os.environ.get("WORLD_SIZE", 1)),
            processes_here=int(os.environ.get("LOCAL_WORLD_SIZE", 1)),
        )

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Tune this process for training, and join the others until the end of the block."""
        on_gpu = self.device.type == "cuda"
        if on_gpu:
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = True
        else:
            _keep_freed_memory()
        if self.processes == 1 or distributed.is_initialized():
            yield
            return
        distributed.init_process_group("nccl" if on_gpu else "gloo")
        try:
            yield
            distributed.barrier()
        finally:
            # Left to the interpreter's exit, the group's threads abort the process.
            distributed.destroy_process_group()

    def default_batch(self, recipe: Recipe, architecture: Architecture) -> int:
        if self.device.type != "cuda" or not recipe.gpu_batch:
            return math.ceil(recipe.batch / self.processes) * self.processes
        memory = torch.cuda.get_device_properties(self.device).total_memory
        canvases = max(recipe.gpu_batch // self.processes, 1)
        needed = math.prod(recipe.tiling.canvas) * architecture.stem * _BYTES_A_PIXEL_AND_CHANNEL
        while canvases > 1 and canvases * needed > memory:
            canvases //= 2
        return canvases * self.processes

    def default_workers(self) -> int:
        """On a CPU, loader processes would only take cores from the network."""
        if self.device.type != "cuda":
            return 0
        cores = len(os.sched_getaffinity(0)) // self.processes_here
        return min(max(cores - 1, 1), _MOST_WORKERS)

    def cache_bytes(self) -> int:
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        return min(int(memory * _CACHE_SHARE_OF_MEMORY) // self.processes_here, _MOST_CACHE_BYTES)

    def autocast(self) -> torch.autocast:
        # A cache of cast weights must not outlive the capture of a CUDA graph.
        enabled = self.dtype == torch.bfloat16
        return torch.autocast(self.device.type, torch.bfloat16, enabled, cache_enabled=False)

    def from_first(self, value: Any) -> Any:
        """The first process's value, which the others wait for. Machines share no files."""
        shared = [value]
        if self.processes > 1:
            distributed.broadcast_object_list(shared, 0)
        return shared[0]

    def average(self, tensors: list[Tensor]) -> None:
        """Replace each tensor by its mean over the processes, in one exchange."""
        if self.processes == 1:
            return
        joined = torch.cat([tensor.flatten() for tensor in tensors]) / self.processes
        distributed.all_reduce(joined)
        for tensor, mean in zip(tensors, joined.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(mean.view(tensor.shape))


def _keep_freed_memory() -> None:
    """glibc unmaps each large tensor when freed; faulting it in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**31 - 1)
