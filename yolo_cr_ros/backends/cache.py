"""Keeps exported models, so that only the first start needs torch."""

import contextlib
import hashlib
import logging
import os
from pathlib import Path

from yolo_cr_ros.files import staged
from yolo_cr_ros.model.checkpoint import Checkpoint

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "yolo_cr_ros"


def model_key(checkpoint: Checkpoint) -> str:
    """Covers the weights, the dictionary and the code that turns them into a graph."""
    key = hashlib.sha256(checkpoint.digest().encode())
    for source in sorted([*_PACKAGE.glob("model/*.py"), *_PACKAGE.glob("backends/*.py")]):
        key.update(source.read_bytes())
    return key.hexdigest()[:32]


def cached_onnx(checkpoint: Checkpoint, int8: bool) -> bytes:
    """A damaged entry is made again. Writes are atomic, so nodes may start at once."""
    entry = cache_folder() / f"{model_key(checkpoint)}-{'int8' if int8 else 'fp32'}.bin"
    with contextlib.suppress(OSError):
        stored = entry.read_bytes()
        checksum, onnx = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(onnx).digest() == checksum:
            return onnx

    from yolo_cr_ros.backends.export import export_onnx

    log.info("converting the checkpoint; later starts skip this")
    onnx = export_onnx(checkpoint, int8)
    try:
        with staged(entry) as draft:
            draft.write_bytes(hashlib.sha256(onnx).digest() + onnx)
    except OSError as error:
        log.warning("cannot cache the converted model, so every start will be slow: %s", error)
    return onnx
