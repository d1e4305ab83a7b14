import json
from pathlib import Path

import pytest
from dvc.utils.serialize import load_yaml

from vection.params.loading import load_params, options_of
from vection.params.section import Section
from vection.params.yaml_file import read_yaml

from tests.support import refused

LEAST = "task: flow\nbaseLR: 1e-3\nbatchSize: 1\niterations: 1\nmodel: {name: a}\nloss: {name: b}\n"


def load(lines):
    """`lines` start at line 7."""
    Path("params.yaml").write_text(LEAST + lines, "utf-8")
    return load_params()


@pytest.mark.parametrize("start", ["", "%YAML 1.1\n---\n"])
def test_values_are_those_that_dvc_reads(start):
    values = "[0100, 0o17, 0x10, 089, 1_000, 1.0e-4, 1.10, +1, yes, No, on, off, True, ~, '2024-01-05']"
    Path("a.yaml").write_text(f"{start}a: {values}\ntime: 1:30\nb: &b {{c: 1}}\nd: {{<<: *b, e: 2}}\n")
    assert json.dumps(read_yaml(Path("a.yaml"))) == json.dumps(load_yaml("a.yaml"))


@pytest.mark.parametrize(("text", "value"), [("0100", 100), ("1_000", 1000), ("1e3", 1000), ("'7'", 7)])
def test_numbers(text, value):
    params = load(f"seed: {text}")
    assert (params.seed, type(params.seed), type(params.base_lr)) == (value, int, float)


@pytest.mark.parametrize("name", ["100", "007", "1.10", "1e3", "2011_09_26", "1:30", "no"])
def test_a_name_is_taken_as_written(name):
    params = load(f"initFrom: {name}\ndata:\n  mix:\n    - subdir: {name}")
    assert params.init_from == params.data.mix[0].subdir == name


def test_a_folder_that_is_named_like_a_number():
    assert load("data: {path: 2024}").data.path == Path("2024")
    assert load("data: {path: '2011_09_26'}").data.path == Path("2011_09_26")


def test_switches_may_still_be_words():
    class Variant:
        class Options(Section):
            switches: list[bool]
            maybe: bool | None
            rate: float

    Path("params.yaml").write_text(
        LEAST.replace("a}", "a, a: {switches: [yes, No, on, OFF], maybe: true, rate: 1e-4}}")
    )
    model = load_params().model
    expected = {"switches": [True, False, True, False], "maybe": True, "rate": 1e-4}
    assert options_of(Variant, "a", "model", model).model_dump() == expected
    assert type(model.model_dump(mode="json")["a"]["rate"]) is float


def bomb(form):
    levels = (f"a{n + 1}: &a{n + 1} " + form % ", ".join([f"*a{n}"] * 9) for n in range(12))
    return "a0: &a0 {x: 1}\n" + "\n".join(levels)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("initFrom: 2024-13-45", 'line 7: 2024-13-45 looks like a date.*Write "2024-13-45"'),
        ("initFrom: 2024-01-05", 'line 7: 2024-01-05 looks like a date.*Write "2024-01-05"'),
        (
            "data: {path: 2011_09_26}",
            'data.path is the number 20110926 to DVC. Write "2011_09_26", in quotes.$',
        ),
        ("seed: 1:30", 'seed must be a whole number, not "1:30"'),
        ("seed: yes", 'seed must be a whole number, not "yes"'),
        ("seed: !!int abc", "line 7: not valid YAML: abc is no int"),
        ("seed: " + "9" * 5000, "line 7: not valid YAML"),
        ("iterations: 2", "line 7: iterations is set twice"),
        ("data:\n\tpath: a", "line 8 has a tab"),
        ("seed:\xa01\nvalFreq: 1", "line 7 has a no-break space"),
        ("seed\xa0: 1", "seed has a no-break space"),
        ("seed: \0", "line 7 holds a control character"),
        ("seed: &a [*a]", "aliases repeat this"),
        (bomb("[%s]"), "aliases repeat this"),
        (bomb("{<<: [%s]}"), "aliases repeat this"),
        ("seed: " + "[" * 600, "not valid YAML"),
    ],
    ids=lambda text: repr(text[:24]),
)
def test_a_refusal_names_its_cause(lines, message):
    with refused(message):
        load(lines)
