"""A versioned, checksummed file of JSON and flat arrays. docs/model-files.md has its layout."""

from __future__ import annotations

import json
import os
import re
import secrets
import shutil
import struct
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

MAGIC = b"fastgini"
VERSION = 1
#: The magic, the version, the CRC-32 of all that follows the preamble, and the header's length.
PREAMBLE = struct.Struct("<8sIIQ")
ARRAY_TYPE = re.compile(r"\|u1|<u[24]|<f[48]")


class NotReadable(ValueError):
    """The file may well be sound, but this release does not read its kind."""


def write(path: Path, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    little = [a.astype(a.dtype.newbyteorder("<"), copy=False) for a in arrays.values()]
    listing = [[name, a.dtype.str, len(a)] for name, a in zip(arrays, little, strict=True)]
    text = json.dumps({**header, "arrays": listing}, allow_nan=False).encode()
    parts = [memoryview(text), *(array.data for array in little)]
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    try:
        _replace(path, [PREAMBLE.pack(MAGIC, VERSION, checksum, len(text)), *parts])
    except OSError as error:
        if error.filename is not None:  # the temporary name would mean nothing to the user
            error.filename = os.fspath(path)
        raise


def _replace(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """Whatever happens, `path` holds either what it held or all of the parts."""
    path = path.resolve()  # a link keeps pointing at the file
    if path.exists() and not path.is_file():
        raise ValueError(f"{str(path)!r} is a folder or a device. Give the path of a file.")
    temporary = path.with_name(f".fastgini-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def read(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """(header, arrays). The arrays are views of the file's bytes, so no size is taken on trust."""
    with path.open("rb", buffering=0) as file:
        preamble = file.read(PREAMBLE.size)
        if not preamble.startswith(MAGIC):
            raise NotReadable("it is not a file that fastgini.save wrote")
        if len(preamble) < PREAMBLE.size:
            raise ValueError("it is cut off")
        _, version, checksum, at = PREAMBLE.unpack(preamble)
        if version != VERSION:
            raise NotReadable(
                f"it has format version {version}, and this release of fastgini reads version "
                f"{VERSION}. Upgrade fastgini"
            )
        data = file.read()
    if zlib.crc32(data) != checksum or at > len(data):
        raise ValueError("it is cut off or changed, since its checksum does not match")
    header = json.loads(data[:at])
    arrays = {}
    for name, dtype, length in header["arrays"]:
        if not ARRAY_TYPE.fullmatch(dtype) or not 0 <= length <= len(data):
            raise ValueError(f"the array {name!r} has an impossible type or length")
        arrays[name] = np.frombuffer(data, dtype, length, at)
        at += arrays[name].nbytes
    if at != len(data):
        raise ValueError("it goes on after its last array")
    return header, arrays
