from pathlib import Path

import pandas as pd
import pytest

from vection.formats.text import read_lines, read_table, write_table

from tests.support import refused

CLEAN = "frame1,frame2\né 1.png,é 2.png\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace("\n", "\r").encode(),
        'sep=;\nMy pairs;;\n;;\n Frame 1 ;FRAME_2;\n\n"é 1.png"; é 2.png;\n;;\n'.encode(),
    ],
)
def test_tables_as_people_save_them(content):
    Path("a.csv").write_bytes(content)
    [(_, row)] = read_table(Path("a.csv"), ["frame1", "frame2"])
    assert (row["frame1"], row["frame2"]) == ("é 1.png", "é 2.png")


@pytest.mark.parametrize(
    ("content", "message"),
    [("a,b\n1,2\n", "no header row"), ("frame1\na,b\n", "line 2"), ("frame1,Frame1\n", "two columns")],
)
def test_an_unclear_table_is_explained(content, message):
    Path("a.csv").write_text(content)
    with refused(message):
        read_table(Path("a.csv"), ["frame1"])


def test_utf8_is_never_taken_for_something_else():
    Path("a.txt").write_text("a,−0.25", "utf-8")
    assert read_lines(Path("a.txt")) == [(1, "a,−0.25")]


def test_a_list_saved_by_notepad():
    Path("a.txt").write_bytes('a.png \r\n\r\n"b c.png"\r\n'.encode("utf-16"))
    assert read_lines(Path("a.txt")) == [(1, "a.png"), (3, "b c.png")]


def test_names_do_not_become_formulas():
    write_table(Path("a.csv"), pd.DataFrame({"id": ["=1+1"], "value": [-1]}))
    assert Path("a.csv").read_text() == "id,value\n'=1+1,-1\n"
