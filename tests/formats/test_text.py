from pathlib import Path

import pandas as pd
import pytest

from vection.data.listings import only_table, read_listing
from vection.formats.files import write_table
from vection.formats.spelling import listed_path
from vection.formats.tables import read_table
from vection.formats.text import read_lines

from tests.support import refused

CLEAN = "frame1,frame2\né 1.png,é 2.png\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        f"{CLEAN}Total,1\n".encode(),
        f"```csv\n{CLEAN}#a.png,b.png\n# not, these, three\n```\n".encode(),
        f"{CLEAN}\ufeffframe1,frame2\n".encode(),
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
    [
        ("a,b\n1,2\n", "no header row"),
        ("frame1\na,b\n", "line 2"),
        ("frame1,Frame1\n", "two columns"),
        ("frame1,flow,Flow\n", "two columns that mean flow"),
        ("", "is empty"),
        (";;\n\n", "is empty"),
        ("frame1\n", "no rows below its header"),
        ("frame1\n(file)\n", 'line 2: ".file." is not a file. Remove titles, units'),
        ('frame1,note\na.png,"open\nb.png,\n', "line 2 opens a quote that is never closed"),
        ("PK\3\4" + "\0" * 9 + "xl/workbook", "not plain text"),
    ],
)
def test_an_unclear_table_is_explained(content, message):
    Path("pairs.csv").write_text(content)
    with refused(message):
        list(read_listing(Path("pairs.csv"), ["frame1"], ["flow"]))


def test_a_missing_or_misspelt_column_is_named(capsys):
    Path("a.csv").write_text("Pairs\nframe1;second;Flow file\n")
    with refused("Line 2 has frame1, second, Flow file, but no frame2"):
        read_table(Path("a.csv"), ["frame1", "frame2"])
    read_table(Path("a.csv"), ["frame1"], optional=["flow"])
    assert 'the column "Flow file" is not read. If it is flow' in capsys.readouterr().err


def test_names_that_only_look_like_totals_or_comments_are_kept():
    Path("#1.png").touch()
    Path("a.csv").write_text("frame1\ntotal.png\nmean/1.png\n#1.png\n")
    assert [line for line, _ in read_table(Path("a.csv"), ["frame1"])] == [2, 3, 4]


@pytest.mark.parametrize("content", [CLEAN.encode("utf-16"), b""])
def test_a_listing_is_recognised_beside_other_tables(content):
    Path("pairs.csv").write_bytes(content)
    Path("times.csv").touch()
    assert only_table(Path(), "frame1") == Path("pairs.csv")


def test_a_scene_may_be_spelt_in_several_ways():
    Path("a.png").touch()
    Path("a.csv").write_text("frame1,scene\na.png,Café\na.png,CAFE\u0301\na.png,Cafe\n", "utf-8")
    assert [row["scene"] for row in read_listing(Path("a.csv"), ["frame1"], [])] == ["Café", "Café", "Cafe"]


def test_paths_as_windows_and_macos_spell_them():
    Path("Café").mkdir()
    Path("Café/a.png").touch()
    assert listed_path(Path("a.csv"), "cafe\u0301\\A.PNG").samefile("Café/a.png")
    assert listed_path(Path("a.csv"), "Café/b.png") == Path("Café/b.png")


def test_a_pasted_list():
    Path("a.txt").write_text("```\n'a b.png'\n\u202ac\x85.png ;\t\n\"d.png\" ,\n```\n", "utf-8")
    assert read_lines(Path("a.txt")) == [(2, "a b.png"), (3, "c\x85.png"), (4, "d.png")]


def test_utf8_is_never_taken_for_something_else():
    Path("a.txt").write_text("a,−0.25", "utf-8")
    assert read_lines(Path("a.txt")) == [(1, "a,−0.25")]


def test_a_list_saved_by_notepad():
    Path("a.txt").write_bytes('a.png \r\n\r\n"b c.png"\r\n'.encode("utf-16"))
    assert read_lines(Path("a.txt")) == [(1, "a.png"), (3, "b c.png")]


def test_names_do_not_become_formulas():
    write_table(Path("a.csv"), pd.DataFrame({"id": ["=1+1"], "value": [-1]}))
    assert Path("a.csv").read_text() == "id,value\n'=1+1,-1\n"
