import re
from pathlib import Path

import pytest
import yaml

from vection.evaluation.paper import beside_paper
from vection.params.schema import Evaluate
from vection.training.optimizer import learning_rate

from tests.projects import copy_checkout, run
from tests.published.stand_ins import ALL, unpack
from tests.support import ROOT, all_figures, last_checkpoint, params


def test_rafts_rate_is_pytorchs_one_cycle():
    """OneCycleLR(4e-4, 100_100, pct_start=0.05) is linear between steps 0, 5,004 and 100,099."""
    first, top, last = 4e-4 / 25, 4e-4, 4e-4 / 25 / 1e4
    expected = {0: first, 2502: (first + top) / 2, 5004: top, 99_999: last + (top - last) * 100 / 95_095}
    assert {step: learning_rate(params("raft"), step) for step in expected} == pytest.approx(expected)


@pytest.mark.parametrize("steps", [1, 2, 10])
def test_a_cycle_too_short_to_warm_up_starts_at_the_top(steps):
    assert learning_rate(params("raft", {"iterations": steps, "schedule.linear": {}}), 0) == 4e-4


def test_each_round_of_pwcnet_plus_starts_from_the_one_before():
    names = ["pwcnet", "pwcnet-things", "pwcnet-sintel", *(f"pwcnet-sintel-{n}" for n in range(2, 6))]
    assert [params(name).init_from for name in names[1:]] == names[:-1]
    assert [params(name).base_lr for name in names[2:]] == [5e-5, 3e-5, 2e-5, 1e-5, 5e-6]


def test_a_paper_is_quoted_only_beside_its_own_dataset():
    paper = {"name": "Ames 2020", "format": "kitti2015", "samples": 200, "figures": {"epe": 5}}

    def quoted(dataset, samples):
        figures = {"dataset": dataset, "samples": samples, "baselines": {}}
        [note] = beside_paper(Evaluate.model_validate({"paper": paper}), figures)
        return figures["baselines"], "do not compare" in note

    assert quoted("kitti2015", 200) == ({"paper": {"epe": 5}}, False)
    assert quoted("kitti2015", 20) == ({"paper": {"epe": 5}}, True)
    assert quoted("sintel + kitti2015", 200)[0] == {}


@pytest.mark.slow
def test_the_manuals_commands_carry_raft_through_its_four_stages():
    copy_checkout()
    unpack(*ALL)
    tiny = {"iterations": 2, "batchSize": 2, "augment": {"crop": [64, 64]}}
    tiny |= {"model": {"raft": {"iterations": 1, "trainingIterations": 1}}}
    tiny |= {"export": {"formats": ["onnx"], "size": [64, 64]}}
    manual = (ROOT / "docs/published.md").read_text()
    found = {}
    for line, name in re.findall(r"(?m)^(vection use (raft\S*) && .*keep.*)$", manual):
        Path(f"recipes/{name}.yaml").write_text(yaml.safe_dump({"extends": name} | tiny))
        printed = run("sh", "-c", line)
        figures, report = all_figures(), Path("outputs/evaluation/report.html").read_text()
        found[name] = figures["dataset"], figures.get("trainedOn", 0), figures["baselines"].get("paper")
        assert ("initial" in figures["baselines"]) == (name != "raft")
        for text in (printed, report):
            assert ("quotes Teed and Deng 2020" in text) == (name != "raft")
            assert ("not how it does on new data" in text) == ("trainedOn" in figures)
        if name == "raft-things":
            assert re.search(r"The final pass.*\n(.*\n)+paper +2\.710", printed)
            assert re.search(r">paper</th>\s*<td[^>]*>2\.710", report)
    assert found == {
        "raft": ("flyingchairs", 0, None),
        "raft-things": ("sintel", 0, {"clean": {"epe": 1.43}, "final": {"epe": 2.71}}),
        "raft-sintel": ("sintel", 4, {"clean": {"epe": 0.76}, "final": {"epe": 1.22}}),
        "raft-kitti": ("kitti2015", 2, {"epe": 0.63, "fl": 1.5}),
    }
    # Frames trained on, handed down through all four: Chairs 4, Things 4, Sintel 8, KITTI 4 and HD1K 6.
    assert len(last_checkpoint().seen) == 26
