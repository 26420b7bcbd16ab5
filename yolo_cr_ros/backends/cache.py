"""Keeps converted and compiled models, so that only the first start is slow and needs torch."""

import ast
import contextlib
import hashlib
import logging
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

from yolo_cr_ros.files import staged
from yolo_cr_ros.model.checkpoint import Checkpoint

log = logging.getLogger(__name__)

MODELS_KEPT = 8
DAYS_KEPT = 30

_PACKAGE = Path(__file__).parents[1]
_CONVERTING_CODE = (
    "model/*.py",
    "backends/deployed.py",
    "backends/export.py",
    "backends/quantise.py",
)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_ENTRY_NAME = re.compile(r"(?:tensorrt-)?([0-9a-f]{32})-.+")


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "yolo_cr_ros"


def model_key(checkpoint: Checkpoint) -> str:
    """Covers all that an export holds, and the code that makes it. Each entry's name has one."""
    parts = (checkpoint.digest(), checkpoint.classes, checkpoint.calibration, _code_digest())
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def cached_onnx(checkpoint: Checkpoint, int8: bool) -> bytes:
    def convert() -> bytes:
        from yolo_cr_ros.backends.export import export_onnx

        log.info("converting the checkpoint; later starts skip this")
        return export_onnx(checkpoint, int8)

    return cached(f"{model_key(checkpoint)}-{'int8' if int8 else 'fp32'}.bin", convert)


def cached(name: str, make: Callable[[], bytes]) -> bytes:
    """A damaged entry is made again. Writes are atomic, so nodes may start at once."""
    entry = cache_folder() / name
    with contextlib.suppress(OSError), entry.open("rb") as file:
        checksum = file.read(_CHECKSUM_BYTES)
        content = file.read()
        if hashlib.sha256(content).digest() == checksum:
            mark_used(entry)
            return content

    content = make()
    try:
        with staged(entry) as draft:
            draft.write_bytes(hashlib.sha256(content).digest() + content)
    except OSError as error:
        log.warning("cannot cache the converted model, so every start will be slow: %s", error)
    else:
        evict(sparing=entry)
    return content


def mark_used(entry: Path) -> None:
    with contextlib.suppress(OSError):  # a read-only cache still serves
        os.utime(entry)


def evict(sparing: Path) -> None:
    """Remove the models that were used longest ago. Only making a new entry leads here."""
    with contextlib.suppress(OSError):  # another process may be evicting too
        models = defaultdict(list)
        for entry in cache_folder().iterdir():
            if match := _ENTRY_NAME.fullmatch(entry.name):
                models[match[1]].append(entry)
        others = [entries for entries in models.values() if sparing not in entries]
        oldest_kept = time.time() - DAYS_KEPT * 24 * 3600
        for rank, entries in enumerate(sorted(others, key=_last_use, reverse=True), start=2):
            if rank > MODELS_KEPT or _last_use(entries) < oldest_kept:
                for entry in entries:
                    _remove(entry)


def without_comments(source: str) -> str:
    """What the code does, with no comments, docstrings or layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        documented = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documented and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.dump(tree)


@cache
def _code_digest() -> str:
    files = sorted(file for pattern in _CONVERTING_CODE for file in _PACKAGE.glob(pattern))
    code = "".join(without_comments(file.read_text("utf-8")) for file in files)
    return hashlib.sha256(code.encode()).hexdigest()


def _last_use(entries: list[Path]) -> float:
    return max(entry.stat().st_mtime for entry in entries)


def _remove(entry: Path) -> None:
    if entry.is_dir():
        shutil.rmtree(entry)
    else:
        entry.unlink()
