"""Writing NumPy arrays in the formats of published checkpoints, without PyTorch."""

import io
import json
import pickle
import sys
import types
import zipfile
from collections import OrderedDict
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np

KINDS = {"float32": "Float", "float16": "Half", "float64": "Double", "bfloat16": "BFloat16", "int64": "Long"}
TORCH = {name: types.ModuleType(name) for name in ("torch", "torch._utils")}


def named(module, name):
    """Something that pickles as `module.name`."""
    return vars(TORCH[module]).setdefault(name, type(name, (), {"__module__": module}))


@dataclass
class Storage:
    values: np.ndarray


@dataclass
class View:
    """A tensor, as PyTorch describes it: the offset and strides count elements of the storage."""

    storage: Storage
    offset: int
    shape: tuple
    strides: tuple


class Pickler(pickle.Pickler):
    def __init__(self, file, legacy):
        super().__init__(file, protocol=2)
        self.legacy, self.storages = legacy, {}

    def reducer_override(self, value):
        if isinstance(value, np.ndarray):
            flat = value.copy(order="C")
            value = View(
                Storage(flat.ravel()), 0, flat.shape, tuple(s // flat.itemsize for s in flat.strides)
            )
        if not isinstance(value, View):
            return NotImplemented
        return named("torch._utils", "_rebuild_tensor_v2"), (*vars(value).values(), False, OrderedDict())

    def persistent_id(self, value):
        if not isinstance(value, Storage):
            return None
        self.storages[key := str(id(value))] = value
        kind = named("torch", f"{KINDS[value.values.dtype.name]}Storage")
        return ("storage", kind, key, "cuda:0", value.values.size, *[None] * self.legacy)


def write_pytorch(path, saved, legacy=False):
    """As `torch.save`, with arrays or `View`s for tensors. `legacy` is the format before PyTorch 1.6."""
    pickler = Pickler(pickled := io.BytesIO(), legacy)
    with patch.dict(sys.modules, TORCH):
        pickler.dump(saved)
    storages = {key: storage.values for key, storage in pickler.storages.items()}
    if legacy:
        head = [0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}]
        parts = [*(pickle.dumps(part, 2) for part in head), pickled.getvalue(), pickle.dumps([*storages], 2)]
        parts += [values.size.to_bytes(8, "little") + values.tobytes() for values in storages.values()]
        Path(path).write_bytes(b"".join(parts))
    else:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", pickled.getvalue())
            for key, values in storages.items():
                archive.writestr(f"archive/data/{key}", values.tobytes())
    return Path(path)


def write_safetensors(path, arrays):
    kinds = {"float32": "F32", "float16": "F16", "float64": "F64", "bfloat16": "BF16", "int64": "I64"}
    header, data = {"__metadata__": {"format": "pt"}}, bytearray()
    for name, values in arrays.items():
        span = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": kinds[values.dtype.name], "shape": values.shape, "data_offsets": span}
        data += values.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)
    return Path(path)


def write_tensorflow1(prefix, arrays):
    """PREFIX.index and PREFIX.data-00000-of-00001, by the operation that `tf.train.Saver` runs."""
    import tensorflow as tf

    Path(prefix).parent.mkdir(parents=True, exist_ok=True)
    tensors = [tf.constant(values) for values in arrays.values()]
    tf.raw_ops.SaveV2(
        prefix=str(prefix), tensor_names=list(arrays), shape_and_slices=[""] * len(arrays), tensors=tensors
    )
    return Path(prefix)
