import argparse
import os
import zipfile
from collections import OrderedDict
from functools import partial
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from vection.core.console import VectionError
from vection.importers.reading import read_tensors

from tests.importers.files import Storage, View, write_pytorch, write_safetensors, write_tensorflow1
from tests.support import refused

WEIGHTS = {
    "conv.weight": np.arange(24, dtype=np.float32).reshape(2, 3, 2, 2),
    "conv.bias": np.float32([1, -2]),
}
PYTORCH = [write_pytorch, partial(write_pytorch, legacy=True)]
WRITERS = [*PYTORCH, write_safetensors]


def holds_the_weights(path):
    tensors = read_tensors(Path(path))
    same = (np.array_equal(tensors.take(name, values.shape), values) for name, values in WEIGHTS.items())
    return sorted(tensors.names) == sorted(WEIGHTS) and all(same)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64, ml_dtypes.bfloat16])
@pytest.mark.parametrize("prefix", ["", "module.", "model._orig_mod."])
def test_every_format_and_precision_under_any_name(write, dtype, prefix):
    assert holds_the_weights(write("file.bin", {prefix + k: v.astype(dtype) for k, v in WEIGHTS.items()}))


@pytest.mark.parametrize("write", PYTORCH)
def test_the_weights_are_found_in_a_trainers_file(write):
    others = {"ema": {name: values + 1 for name, values in WEIGHTS.items()}, "loss": np.float32(0.5)}
    others |= {"args": argparse.Namespace(root=Path("data")), "optimizer": {"state": {0: {"m": np.ones(2)}}}}
    others["itself"] = others
    assert holds_the_weights(write("run.pth.tar", others | {"state_dict": OrderedDict(WEIGHTS)}))


@pytest.mark.parametrize("write", PYTORCH)
def test_views_of_a_shared_storage(write):
    storage = Storage(np.arange(10, dtype=np.float32))
    views = {"transposed": View(storage, 4, (3, 2), (1, 3)), "repeated": View(storage, 1, (2,), (0,))}
    tensors = read_tensors(write("views.pth", views))
    assert tensors.take("transposed", (3, 2)).tolist() == [[4, 7], [5, 8], [6, 9]]
    assert tensors.take("repeated", (2,)).tolist() == [1, 1]
    empty = View(Storage(np.float32([])), 0, (2,), (1,))
    for outside in (View(storage, 5, (3, 2), (1, 3)), View(storage, 0, (2,), (-1,)), empty):
        with refused("damaged"):
            read_tensors(write("views.pth", {"outside": outside}))


def test_a_file_of_pytorch_0_2_on_python_2():
    """Byte strings, a list of pairs, `_rebuild_tensor`, and a storage that is a view of another."""
    head = b"\x80\x02\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19.\x80\x02M\xe9\x03.\x80\x02}."
    storage = b"(U\x07storagectorch.cuda\nFloatStorage\nU\x017U\x06cuda:0K\x04U\x018K\x01K\x03\x87tQ"
    tensor = b"ctorch._utils\n_rebuild_tensor\n(" + storage + b"K\x01K\x02\x85K\x01\x85tR"
    saved = b"\x80\x02ccollections\nOrderedDict\n](](U\x04bias" + tensor + b"e](U\x04noteU\x01\xe9ee\x85R."
    values = (4).to_bytes(8, "little") + np.float32([1, 2, 3, 4]).tobytes()
    Path("old.pth.tar").write_bytes(head + saved + b"\x80\x02]U\x017a." + values)
    assert read_tensors(Path("old.pth.tar")).take("bias", (2,)).tolist() == [3, 4]


@pytest.mark.parametrize("write", PYTORCH)
def test_no_code_from_the_file_is_run(write):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    assert holds_the_weights(write("extra.pth", {"model": WEIGHTS, "hook": MakesAFolder()}))
    with refused("no dictionary of tensors.*state_dict"):
        read_tensors(write("whole.pth", MakesAFolder()))
    assert not Path("ran").exists()


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_cut_anywhere_is_refused(write):
    content = write("whole", WEIGHTS).read_bytes()
    for length in range(len(content)):
        Path("cut").write_bytes(content[:length])
        with refused("cut is cut short" if length > 16 else "cut is"):
            read_tensors(Path("cut"))


@pytest.mark.parametrize("write", WRITERS)
def test_a_changed_byte_never_gives_a_traceback(write):
    content, refusals = write("whole", WEIGHTS).read_bytes(), 0
    for place in range(len(content)):
        Path("odd").write_bytes(content[:place] + bytes([content[place] ^ 5]) + content[place + 1 :])
        try:
            read_tensors(Path("odd"))
        except VectionError:
            refusals += 1
    assert refusals > len(content) / 4


def test_what_is_not_a_checkpoint():
    Path("page.pth").write_text("<!DOCTYPE html><title>Quota exceeded</title>")
    with zipfile.ZipFile("models.zip", "w") as archive:
        archive.write(write_pytorch("inner.pth", WEIGHTS))
    Path("empty").mkdir()
    said = {"page.pth": "web page", "models.zip": "unpack it", "empty": "Name a file", "no.pth": "not exist"}
    for name, pattern in said.items():
        with refused(f"{name}.*{pattern}"):
            read_tensors(Path(name))


def test_a_tensorflow_1_checkpoint_by_any_of_its_names():
    prefix = write_tensorflow1("download/run/model.ckpt-45", WEIGHTS)
    Path(f"{prefix}.meta").write_text("never opened")
    Path("download/run/checkpoint").write_text('model_checkpoint_path: "/home/author/model.ckpt-45"')
    names = [f"{prefix}{suffix}" for suffix in ("", ".index", ".meta", ".data-00000-of-00001")]
    assert all(holds_the_weights(name) for name in (*names, "download", "download/run/checkpoint"))
    write_tensorflow1("download/run/model.ckpt-46", WEIGHTS)
    with refused("several checkpoints.*ckpt-45.*ckpt-46"):
        read_tensors(Path("download"))


@pytest.mark.parametrize("suffix", [".index", ".data-00000-of-00001"])
def test_a_tensorflow_1_checkpoint_with_a_part_cut_or_absent(suffix):
    part = Path(f"{write_tensorflow1('model', WEIGHTS)}{suffix}")
    part.write_bytes(part.read_bytes()[:50])
    with refused("cut short"):
        read_tensors(Path("model"))
    part.unlink()
    with refused(f"{part.name}.* not beside it"):
        read_tensors(next(Path().glob("model.*")))
