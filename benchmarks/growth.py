"""How time and peak memory grow with the size of the frames, of a video, and of a dataset."""

import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
import yaml

import vection
from benchmarks.measuring import cost
from vection.core import paths
from vection.data.flow.synthetic.scenes import scene
from vection.formats.images import write_image
from vection.formats.video import Video, write_video
from vection.params.recipes import load_recipe

VECTION = (sys.executable, "-m", "vection")
CLIP_FRAMES = 20


def with_pixels() -> pd.DataFrame:
    """Tabulate the time and memory of `vection predict` on one pair of each size, start-up included."""
    pair = scene(0, (216, 384), 10)
    table = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        for size in ((384, 216), (1216, 684), (1920, 1080), (3840, 2160)):
            for frame in ("frame1", "frame2"):
                write_image(folder / f"{frame}.ppm", cv2.resize(pair[frame], size))
            found = cost(*VECTION, "predict", "frame1.ppm", "frame2.ppm", "-o", "flow.flo", folder=folder)
            table["{}×{}".format(*size)] = {"Megapixels": size[0] * size[1] / 1e6} | found
    return pd.DataFrame(table).T


def of_commands(video: Path) -> pd.DataFrame:
    """Tabulate the time and memory of `vection --help`, and of predicting a short and a long video."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        source = Video(video)
        table = {"`vection --help`": cost(*VECTION, "--help", folder=folder)}
        for count in (CLIP_FRAMES, 10 * CLIP_FRAMES):
            write_video(folder / "clip.mp4", islice(source, count), source.rate)
            command = ("predict", "clip.mp4", "-o", "flow.mp4", "--fast")
            table[f"`vection predict --fast`, {count} frames"] = cost(*VECTION, *command, folder=folder)
    return pd.DataFrame(table).T


def with_samples() -> pd.DataFrame:
    """Tabulate the time and memory of `prepare` and of 50 training steps, on 2,000 and 20,000 tiny pairs."""
    params = yaml.safe_load(load_recipe("unsupflownet-cpu").complete())
    params |= {"iterations": 50, "loss": {"name": "sequence"}, "data": {"format": "csv", "path": "pairs"}}
    rng = np.random.default_rng(0)
    table = {}
    with TemporaryDirectory() as name:
        folder = Path(name)
        lines = ["frame1,frame2,flow"]
        (folder / "params.yaml").write_text(yaml.safe_dump(params))
        for count in (2_000, 20_000):
            for n in range(len(lines) - 1, count):
                for frame in "ab":
                    write_image(folder / f"pairs/{n}{frame}.ppm", rng.integers(0, 256, (32, 32, 3), np.uint8))
                vection.write_flow(folder / f"pairs/{n}.flo", rng.normal(size=(32, 32, 2)))
                lines.append(f"{n}a.ppm,{n}b.ppm,{n}.flo")
            (folder / "pairs/pairs.csv").write_text("\n".join(lines))
            for stage in ("prepare", "train"):
                script = paths.TEMPLATE / f"stages/{stage}.py"
                table[f"`{stage}`, {count:,} pairs"] = cost(sys.executable, script, folder=folder)
    return pd.DataFrame(table).T.sort_index()
