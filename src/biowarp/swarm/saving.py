"""A search in a file: NumPy's .npz, with the arrays of `Ponds` and no pickles."""

import io
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np

from biowarp.compute.arrays import Floats
from biowarp.errors import InputError
from biowarp.files.input import FilePath, label_of, require_readable
from biowarp.files.output import open_seekable_output
from biowarp.swarm.layout import TALLY, Ponds, Records
from biowarp.swarm.ponds import Arrays, changing_shapes, given_shapes, shapes_of

_VERSION_KEY = "biowarp_optimizer"
_VERSION = 1


class Saved(NamedTuple):
    arrays: Arrays
    history: Records
    points: Floats
    """Those that wait for their values."""
    has_asked: bool


def write(path: FilePath, saved: Saved) -> None:
    contents: dict[str, Any] = {_VERSION_KEY: _VERSION, **saved._asdict(), **saved.arrays}
    del contents["arrays"]
    packed = io.BytesIO()
    np.savez_compressed(packed, **contents)
    with open_seekable_output(path) as file:
        file.write(packed.getbuffer())


def read(path: FilePath) -> Saved:
    require_readable(path)
    label = label_of(path)
    try:
        with zipfile.ZipFile(path) as archive:
            contents = {
                name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)))
                for name in archive.namelist()
            }
        if (version := int(contents[_VERSION_KEY])) > _VERSION:
            raise InputError(f"{label} has format {version}, which needs a newer biowarp")
        arrays = {name: contents[name] for name in Ponds._fields}
        saved = Saved(arrays, contents["history"], contents["points"], bool(contents["has_asked"]))
        if not _is_consistent(saved):
            raise ValueError("its arrays do not fit together")
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{label} is damaged, or was not written by Optimizer.save ({error})"
        ) from error
    return saved


_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _is_consistent(saved: Saved) -> bool:
    """Kernels do not check their indexes. Zip's checksums vouch for the numbers themselves."""
    arrays = saved.arrays
    rules, dimension, width = arrays["rules"], len(arrays["variables"]), arrays["starts"].shape[1]
    shapes = given_shapes(1, dimension, width, rules) | changing_shapes(1, dimension, rules)
    return (
        shapes_of(arrays) == shapes
        and saved.points.shape == (arrays["memeplexes"]["proposed"].sum(), width)
        and (saved.history.dtype, saved.history.shape[1:]) == (TALLY, (1,))
    )
