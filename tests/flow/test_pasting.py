import numpy as np
import pytest

from vection.flow.learning import example
from vection.flow.pasting import paste
from vection.inference.warping import warp

from tests.support import params, picture, uniform


def test_pasted_things_are_found_where_their_flow_leads():
    frames, flow = [picture(96, 160), picture(96, 160, 6)], uniform(6, 0, 96, 160)
    along = {"new": [], "old": []}
    for seed in range(30):
        (first, second), pasted = paste(frames, flow, np.random.default_rng(seed))
        covered = (pasted != flow).any(-1)
        assert np.median(np.abs(first.astype(int) - frames[0])[~covered]) == 0
        for name, vectors in (("new", pasted), ("old", flow)):
            along[name] += list(np.abs(warp(second.astype("f4"), vectors) - first)[covered].mean(-1))
    # What is left is gloss, edges and other things in front.
    assert np.mean(along["new"]) < 0.5 * np.mean(along["old"])
    assert np.array_equal(flow, uniform(6, 0, 96, 160))


def test_pasted_things_have_a_flow_where_the_teacher_gave_none():
    unknown = np.full((48, 64, 2), np.nan, "f4")
    _, pasted = paste([picture(), picture()], unknown, np.random.default_rng(0))
    assert 0 < np.isfinite(pasted).mean() < 1


@pytest.mark.parametrize(
    ("taught", "chance", "changed"), [(True, 1, True), (True, 0, False), (False, 1, False)]
)
def test_only_model_labelled_pairs_get_them(taught, chance, changed):
    sample = {"frame1": picture(), "frame2": picture(right=2), "flow": uniform(2, 0)}
    sample |= {"taught.flow": sample["flow"]} if taught else {}
    run = params("compact", {"augment": {"crop": [48, 64], "paste": chance}})
    assert (example(sample, np.random.default_rng(0), run)["flow"] != sample["flow"]).any() == changed
