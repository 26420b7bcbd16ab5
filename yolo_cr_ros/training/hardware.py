"""Where and in what precision a run trains."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import Any

import torch
from torch import distributed

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype
    rank: int
    processes: int

    @classmethod
    def claim(cls) -> "Hardware":
        """Take a GPU if there is one, and join the other processes under torchrun."""
        if torch.cuda.is_available():
            device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
            torch.cuda.set_device(device)
            torch.backends.cudnn.benchmark = True
            fast_bfloat16 = torch.cuda.get_device_capability() >= (8, 0)
        else:
            device = torch.device("cpu")
            # Without these instructions bfloat16 is emulated, many times slower than float32.
            fast_bfloat16 = torch.cpu._is_avx512_bf16_supported()
            _keep_freed_memory()
        if "RANK" in os.environ and not distributed.is_initialized():
            distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        rank, processes = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
        return cls(device, torch.bfloat16 if fast_bfloat16 else torch.float32, rank, processes)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype == torch.bfloat16)

    def from_first(self, value: Any) -> Any:
        """The first process's value, which the others wait for. Machines share no files."""
        shared = [value]
        if self.processes > 1:
            distributed.broadcast_object_list(shared, 0)
        return shared[0]


def _keep_freed_memory() -> None:
    """glibc unmaps each large tensor when freed; faulting it in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        for setting in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(setting, 2**31 - 1)
