"""The model card's page, as a reader sees it once it is rendered."""

from pathlib import Path

import markdown
import numpy as np
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from vection.checkpoints.archive import Checkpoint, History
from vection.export.card import model_card
from vection.export.readable_card import PAGE, page_name, write_page

from tests.support import params

RENDERERS = [
    MarkdownIt().enable(["table", "strikethrough"]).render,
    lambda text: markdown.markdown(text, extensions=["tables"]),
]
FILE = {"difference": 0.25, "bytes": 2**20, "latencyMs": 12.3, "latencySpreadMs": 0.4, "threads": 2}
INT8 = FILE | {"cpu": "Z80", "epe": 1.52, "epeFloat32": 1.5, "quantised": "3 of 4 convolutions in int8"}


def written(name="mine"):
    """Write the page of a model whose files, data and teacher are all called `name`."""
    history = History(
        source={"file": name, "terms": "Not for sale."},
        teachers=[{"name": name, "terms": "Credit the teacher."}],
        provenance={"commit": "abc123", "uncommitted": [name], "experiment": name},
    )
    metrics = {"dataset": name, "epe": 1.5, "samples": 20, "clean": {"epe": 1.25, "samples": 10}}
    metrics["baselines"] = {"dis": {"epe": 2.5, "clean": {"epe": 2.25}}, "zero": {"epe": 9.0}}
    metrics["verdicts"] = {
        "dis": {"text": f"better than `dis` on {name}", "alarming": False},
        "forgot": {"text": "it forgot", "alarming": True},
    }
    metrics["notes"] = ["It saw these."]
    checkpoint = Checkpoint(0, {}, history, {}, [], np.empty(0), {})
    card = model_card(params(changes={"data.path": name, "baseLR": 0.125}), metrics, checkpoint)
    write_page(Path(PAGE), card | {"files": {"onnx-int8": INT8}, "warnings": ["a file is odd"]})
    return Path(PAGE).read_text("utf-8")


def test_it_has_every_kind_of_fact():
    page = BeautifulSoup(RENDERERS[0](written()), "html.parser")
    rows = [[cell.text for cell in row("td")] for row in page("tr")]
    for row in (
        ["frame1", "input", "uint8", "batch × height × width × 3", "the first frame, RGB"],
        ["model", "1.500"],
        ["dis", "2.500"],
        ["dis", "2.250"],
        ["model-int8.onnx", "any", "1.00 MiB", "0.25", "12.30 ms", "0.40 ms", "2 threads"],
        ["baseLR", "0.125"],
    ):
        assert row in rows
    assert {item.text for item in page("li")} >= {
        *("Warning: it forgot", "Warning: a file is odd", "Verdict: better than dis on mine"),
        *("Note: It saw these.", "terms: Not for sale.", "terms: Credit the teacher."),
        *("Commit: abc123", "Uncommitted files: mine"),
    }
    assert "Z80" in page.text and "1.52, against 1.5 in float32" in page.text


@pytest.mark.parametrize("render", RENDERERS)
def test_users_text_stays_text(render):
    name = "<b>a</b> | ![b](c) *d* _e_ f_g `h i` \\ &amp; \n\n# j"
    plain, odd = (BeautifulSoup(render(written(each)), "html.parser") for each in ("mine", name))
    assert [tag.name for tag in odd(True)] == [tag.name for tag in plain(True)]
    assert odd.text == plain.text.replace("mine", " ".join(name.split()))


def test_only_an_unedited_page_of_ours_is_replaced():
    assert page_name(Path()) == PAGE
    ours = written()
    assert page_name(Path()) == PAGE
    for theirs in ("", "My notes", ours.replace("It saw", "We saw"), ours + "More"):
        Path(PAGE).write_text(theirs, "utf-8")
        assert page_name(Path()) == "MODEL_CARD-2.md"
