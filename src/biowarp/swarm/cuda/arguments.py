"""The `args` of an objective in CUDA C, as its kernel takes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cupy
import numpy as np

from biowarp.compute import cuda
from biowarp.errors import OptionError
from biowarp.swarm.cuda.build import C_TYPES
from biowarp.swarm.layout import Records


class Arguments(NamedTuple):
    types: list[str]
    record: Records
    arrays: list[cuda.DeviceArray]
    """Those that the record points to."""


def on_device(args: Sequence[Any], gpu_index: int) -> Arguments:
    """An array becomes a pointer to its items in C's order, and a number keeps its type."""
    types, formats, fields, arrays = [], [], [], []
    for number, given in enumerate(args):
        is_on_device = hasattr(given, "__cuda_array_interface__")
        array: Any = cupy.asarray(given) if is_on_device else np.asarray(given)
        if type(given) is int and -(1 << 31) <= given < 1 << 31:
            array = array.astype(np.int32)
        kind = C_TYPES.get(array.dtype.str[1:])
        if kind is None or not array.dtype.isnative:
            raise OptionError(
                f"args[{number}] has the type {array.dtype}; an objective in CUDA C takes real "
                "numbers and arrays of them"
            )
        if array.ndim == 0:
            types.append(kind)
            formats.append(array.dtype)
            fields.append(array.item())
            continue
        if is_on_device and array.device.id != gpu_index:
            raise OptionError(f"args[{number}] is on cuda:{array.device.id}, not cuda:{gpu_index}")
        arrays.append(cupy.ascontiguousarray(array) if is_on_device else cuda.upload(array))
        types.append(f"const {kind} *")
        formats.append(np.dtype(np.uint64))
        fields.append(arrays[-1].data.ptr)
    # The last field stands for an empty structure, which C does not have.
    layout = np.dtype([("", each) for each in (*formats, np.int64)], align=True)
    return Arguments(types, cuda.by_value((*fields, 0), layout), arrays)
