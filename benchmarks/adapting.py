"""What each adapting recipe gains on unseen pairs: `python -m benchmarks.adapting DATA raft-sintel.pth`."""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import vection
from benchmarks.real_pairs import kitti_pairs, pair
from vection import pipeline
from vection.core.tasks import FLOW, Arrays, Predict, one_at_a_time
from vection.formats.images import read_image, write_image
from vection.geometry.image.warping import speed
from vection.importers.converting import import_checkpoint
from vection.models.building import frozen_predictor
from vection.params.loading import load_params
from vection.params.recipes import load_recipe
from vection.training.trained import load_trained

Files = dict[str, Path]
"""The files to copy into a project's `data/raw`, by their names there."""


def dark(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Simulate a night image: a tenth of the light, with shot noise and read noise.

    A grey level is four electrons, and the read noise is one grey level.
    """
    return (rng.poisson(0.4 * image) / 4 + rng.normal(0, 1, image.shape)).round().clip(0, 255).astype("u1")


def kitti(data: Path, year: int) -> list[Arrays]:
    """Load every labelled KITTI pair of this year's benchmark that is below `data`."""
    return [x for folder in sorted(data.glob(f"**/kitti{year}/training")) for x in kitti_pairs(folder)]


def particles(data: Path, *flows: str) -> Files:
    """List the files of the named particle image velocimetry (PIV) flows: frames, and their true flow."""
    return {path.name: path for name in flows for path in sorted((data / "piv" / name).iterdir())}


def trained(recipe: str, files: Files, teacher: Path | None = None) -> Predict:
    """Train a recipe on `files` in a temporary project, and return the model as a predictor of samples."""
    with TemporaryDirectory() as project, chdir(project):
        for name, source in files.items():
            Path("data/raw", name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, Path("data/raw", name))
        if teacher:
            import_checkpoint(teacher, "raft-sintel")
        Path("params.yaml").write_text(load_recipe(recipe).complete(), "utf-8")
        pipeline.prepare()
        pipeline.train()
        return one_at_a_time("flow", frozen_predictor("flow", load_trained(load_params())[1]))


def gain(adapted: Predict, scored: list[Arrays]) -> dict[str, float]:
    """Compare the pretrained and an adapted model: their mean errors, and how many of the pairs improved."""
    pretrained = vection.load()

    def error(flow: np.ndarray, sample: Arrays) -> float:
        return np.nanmean(speed(flow - sample["flow"]))

    before = np.array([error(pretrained(sample["frame1"], sample["frame2"]), sample) for sample in scored])
    after = np.array([error(adapted(sample)["flow"], sample) for sample in scored])
    return {"Before": before.mean(), "After": after.mean(), "Gain": sum(after < before), "Of": len(scored)}


def table(data: Path, teacher: Path, scratch: Path) -> pd.DataFrame:
    """Train each adapting recipe on its data, and tabulate its `gain` on pairs that it has not seen."""
    rng = np.random.default_rng(0)
    years = {year: kitti(data, year) for year in (2012, 2015)}
    drive = {path.name: path for path in sorted(data.glob("kitti_raw/**/image_02/data/*"))}
    night = {f"{path.stem}.png": scratch / f"{path.stem}.png" for path in drive.values()}
    for source, path in zip(drive.values(), night.values(), strict=True):
        write_image(path, dark(read_image(source), rng))
    dimmed = [x | {name: dark(x[name], rng) for name in FLOW.frames} for x in years[2012] + years[2015]]
    labelled = {
        f"training/{kind}/{path.name}": path
        for kind in ("image_2", "flow_occ")
        for path in data.glob(f"**/kitti2015/training/{kind}/*")
    }
    piv = particles(data, "DNS_turbulence", "backstep")
    unlabelled = {name: path for name, path in piv.items() if path.suffix == ".tif"}
    others = list(particles(data, "JHTDB_isotropic1024_hd", "SQG").values())
    # In order of name, each PIV sample is three files: its flow, and then its two frames.
    unseen = [pair(*others[n + 1 : n + 3]) | {"flow": vection.read_flow(others[n])} for n in range(0, 12, 3)]
    runs = {
        "distil, KITTI raw": (trained("distil", drive, teacher), years),
        "finetune, PIV": (trained("finetune", piv), {"PIV": unseen}),
        "finetune, KITTI 2015": (trained("finetune", labelled), {2012: years[2012]}),
        "adapt, PIV": (trained("adapt", unlabelled), {"PIV": unseen}),
        "adapt, KITTI raw": (trained("adapt", drive), years),
        "adapt, dark": (trained("adapt", night), {"Both years, dark": dimmed}),
    }
    rows = {(run, name): gain(model, sets[name]) for run, (model, sets) in runs.items() for name in sets}
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(table(*(Path(name).resolve() for name in sys.argv[1:3]), Path(folder)).round(3).to_string())
