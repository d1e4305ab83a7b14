from pathlib import Path

import numpy as np
import pytest

from vection import write_flow
from vection.data.flow.synthetic.scenes import scene
from vection.geometry.image.classical import dis, zero
from vection.geometry.image.warping import sample_at
from vection.metrics.scoring import score

from tests.support import frames, labelled_pairs, prepared, uniform


def test_generated_flow_is_exact_where_visible():
    errors = {"true": [], "off": [], "occluded": []}
    for seed in range(30):
        s = scene(seed, (64, 96), 16)
        true, off = (np.abs(sample_at(s["frame2"], s["flow"] + d) - s["frame1"]).mean(-1) for d in (0, 0.5))
        errors["true"] += list(true[~s["occluded"]])
        errors["off"] += list(off[~s["occluded"]])
        errors["occluded"] += list(true[s["occluded"]])
    true, off, occluded = map(np.nanmean, errors.values())
    assert true < 0.9 * off
    assert true < 0.3 * occluded


@pytest.mark.parametrize(
    ("name", "pairs", "still", "classical"),
    [
        ("middlebury", 3, 2.9296, 0.2874),
        ("sintel", 2, 17.4779, 8.6383),
        ("flyingchairs", 2, 3.2094, 1.6716),
        ("kitti2012", 3, 24.5341, 4.6935),
        ("kitti2015", 2, 13.6705, 1.4990),
    ],
)
def test_real_datasets_give_the_reference_figures(real, name, pairs, still, classical):
    samples = prepared("flow", real / name)
    assert (samples.name, len(samples)) == (name, pairs)
    assert score(samples, zero)["epe"] == pytest.approx(still, abs=1e-4)
    assert score(samples, dis)["epe"] == pytest.approx(classical, rel=0.02)


def test_sintels_passes_stay_on_one_side():
    for n in range(4):
        for rendering in ("clean", "final"):
            frames(f"d/training/{rendering}/s{n}", 2, "frame_{:04}.png", seed=n)
        write_flow(f"d/training/flow/s{n}/frame_0000.flo", uniform(2, 0))
    table = prepared("flow", "d").table
    assert table[table["split"] == "validation"]["scene"].value_counts().tolist() == [2]


def test_flyingchairs_official_split():
    for n in (1, 2):
        frames("d/data", 3, f"{n:05}_img{{}}.ppm")
        write_flow(f"d/data/{n:05}_flow.flo", uniform(2, 0))
    Path("d/FlyingChairs_train_val.txt").write_text("2\r\n1\r\n")
    assert list(prepared("flow", "d").table["split"]) == ["validation", "train"]


def test_a_table_with_windows_paths():
    table = labelled_pairs("d", 2) / "pairs.csv"
    table.write_text(table.read_text().replace("/", "\\").replace(",", ";"))
    assert (prepared("flow", "d").load(1)["flow"] == uniform(2, 0)).all()


def test_two_lists():
    paths = frames("d", 4)
    for n in (0, 1):
        Path(f"d/train_im{n}.txt").write_text("\n".join(path.name for path in paths[n : n + 3]))
    table = prepared("flow", "d").table
    assert (list(table["frame2"]), table["scene"].nunique()) == (["1.png", "2.png", "3.png"], 1)
