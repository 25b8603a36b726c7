"""Weights as safetensors, which hold no code, with a description and a checksum in their header."""

import zlib
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from gazekit.errors import DamagedFileError
from gazekit.models.readout import Tensors
from gazekit.storage import write_whole


def write_tensors(path: Path, tensors: Tensors, description: str = "") -> None:
    tensors = {name: np.asarray(values, order="C") for name, values in tensors.items()}
    # One entry, since several would be written in no fixed order.
    header = {"gazekit": f"{_checksum(tensors, description)} {description}"}
    write_whole(path, safetensors.numpy.save(tensors, header))


def read_tensors(path: Path) -> tuple[Tensors, str]:
    try:
        with safetensors.safe_open(path, "numpy") as file:  # type: ignore[no-untyped-call,unused-ignore]
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            checksum, _, description = file.metadata()["gazekit"].partition(" ")
        if checksum != _checksum(tensors, description):
            raise ValueError("its checksum is wrong")
    except (FileNotFoundError, KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise DamagedFileError(f"{path} is missing or damaged. To make a new run: gazekit train") from error
    return tensors, description


def _checksum(tensors: Tensors, description: str) -> str:
    checksum = zlib.crc32(description.encode())
    for name, values in sorted(tensors.items()):
        checksum = zlib.crc32(values.data, zlib.crc32(f"{name}{values.shape}{values.dtype}".encode(), checksum))
    return f"{checksum:08x}"
