"""The safetensors container that checkpoints, dictionaries and training states share."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from yolo_cr_ros.errors import InputError
from yolo_cr_ros.files import staged
from yolo_cr_ros.model.migration import fields_from_version_1, name_from_version_1

FORMAT_VERSION = 2
_PICKLE_STARTS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")

Arrays = dict[str, NDArray[Any]]


def write(path: Path, kind: str, arrays: Arrays, fields: dict[str, Any]) -> None:
    metadata = {name: json.dumps(value) for name, value in fields.items()}
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    metadata["checksum"] = checksum(contiguous, metadata)
    metadata |= {"kind": kind, "format_version": str(FORMAT_VERSION)}
    with staged(path) as draft:
        draft.write_bytes(save(contiguous, metadata))


def checksum(arrays: Arrays, metadata: dict[str, str] | None = None) -> str:
    state = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode())
    for name in sorted(arrays):
        state.update(name.encode())
        state.update(arrays[name].tobytes())
    return state.hexdigest()


def read(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    """Return the arrays and the JSON fields. Nothing in the file is ever run."""
    if not path.is_file():
        raise InputError(f"{kind} {path}: no such file")
    try:
        with safe_open(path, "numpy") as file:
            metadata = dict(file.metadata() or {})
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        with path.open("rb") as raw:
            pickled = raw.read(4).startswith(_PICKLE_STARTS)
        if pickled:
            raise InputError(
                f"{kind} {path} is a pickle, which can run code; only safetensors files are loaded"
            ) from None
        raise InputError(f"{kind} {path} is truncated or not safetensors ({error})") from None

    found = metadata.pop("kind", "file of another program")
    if found != kind:
        raise InputError(f"{path} is a {found}, not a yolo_cr_ros {kind}")
    version = metadata.pop("format_version", "none")
    if version == "1":
        arrays = {name_from_version_1(name): array for name, array in arrays.items()}
    elif version != str(FORMAT_VERSION):
        raise InputError(
            f"{kind} {path} has format version {version}, and this release reads "
            f"1 to {FORMAT_VERSION}: upgrade yolo_cr_ros"
        )
    elif metadata.pop("checksum", None) != checksum(arrays, metadata):
        raise InputError(f"{kind} {path} is corrupt: its checksum is wrong; copy it again")
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{kind} {path} is corrupt: '{name}' holds NaN or infinity")
    try:
        fields = {name: json.loads(value) for name, value in metadata.items()}
    except ValueError as error:
        raise InputError(f"{kind} {path} has corrupt metadata ({error})") from None
    return arrays, fields_from_version_1(fields) if version == "1" else fields
