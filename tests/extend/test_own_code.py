"""How params.yaml names a user's own class and its options, and the errors when it cannot."""

import sys

import pytest

from vection import extend
from vection.core.console import clear_errors
from vection.params.loading import choose, load_params
from vection.params.own_code import files_behind

from tests.support import ROOT, configure, refused


def chosen(model):
    """Write `model` into params.yaml, and return the class and the options that it names."""
    configure(changes={"model": model})
    return choose("model", load_params().model, {}, extend.FlowNetwork)


def test_every_public_name_exists_and_is_in_the_manual():
    manual = (ROOT / "docs/extending.md").read_text()
    for name in extend.__all__:
        assert getattr(extend, name)
        assert name in manual


@pytest.mark.parametrize("under", ["Tiny", "tiny", "tiny:Tiny"])
def test_options_are_typed(src, under):
    network, options = chosen({"name": "tiny:Tiny", under: {"width": "10"}})
    assert (network.__name__, options.width) == ("Tiny", 10)
    with refused(f"model.{under}.width must be greater than or equal to 1, not 0"):
        chosen({"name": "tiny:Tiny", under: {"width": 0}})
    with refused("Did you mean width"):
        chosen({"name": "tiny:Tiny", under: {"widht": 3}})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"name": "tiny"}, "module:Name"),
        ({"name": "src/tiny.py:Tiny"}, "write tiny:Tiny"),
        ({"name": "tony:Tiny"}, "there is no src/tony.py"),
        ({"name": "os:system"}, "there is no src/os.py"),
        ({"name": "json:Tiny"}, "Rename src/json.py"),
        ({"name": "tiny:Tony"}, "has no class Tony .* It has Tiny"),
        ({"name": "robust:Charbonnier"}, "derives from vection.extend.FlowNetwork"),
        ({"name": "tiny:Tiny", "Tny": {}}, "model.Tny is not a setting. Did you mean Tiny"),
        ({"name": "tiny:Tiny", "Tiny": {}, "tiny": {}}, "Keep one"),
    ],
)
def test_a_wrong_name_says_what_to_write(src, model, message):
    (src / "json.py").touch()
    with refused(message):
        chosen(model)


def test_options_of_a_class_that_is_not_chosen_stay_valid_and_import_nothing(src):
    (src / "other.py").write_text("raise SystemExit\nclass Other: ...")
    assert chosen({"name": "tiny:Tiny", "Other": {"depth": 2}})[1].width == 16
    assert "other" not in sys.modules


@pytest.mark.parametrize(
    ("code", "message"),
    [("import nowhere", "ModuleNotFoundError"), ("class (", "SyntaxError"), ("1 / 0", "ZeroDivisionError")],
)
def test_a_fault_in_own_code_is_one_line_that_names_the_place(src, code, message):
    (src / "tiny.py").write_text(f"\n{code}\n")
    with pytest.raises(SystemExit, match=f"^error: src/tiny.py, line 2: {message}"), clear_errors():
        chosen({"name": "tiny:Tiny"})


def test_a_class_rests_on_late_imports_and_data_but_not_on_other_modules(src):
    (src / "parts").mkdir()
    for name in ("parts/__init__.py", "parts/blocks.py", "widths.json", "README.md"):
        (src / name).touch()
    (src / "net.py").write_text("import keras, vection.extend\ndef late():\n    from parts import blocks\n")
    found = [path.relative_to(src).as_posix() for path in files_behind("net:Net")]
    assert found == ["net.py", "parts/__init__.py", "parts/blocks.py", "widths.json"]


@pytest.mark.parametrize(("folder", "warned"), [("vection", True), ("parts", False)])
def test_own_code_in_the_checkout_where_dvc_does_not_watch_it_gets_a_warning(
    src, monkeypatch, capsys, folder, warned
):
    (src / folder).mkdir()
    monkeypatch.setenv("DVC_STAGE", "train")
    chosen({"name": "tiny:Tiny"})
    assert ("DVC does not watch src/tiny.py" in capsys.readouterr().err) == warned


@pytest.mark.parametrize("link", ["src/shared", "src/layers/shared"])
def test_a_linked_folder_is_refused_unless_dvc_sees_it_anyway(src, link, tmp_path):
    (src / "layers").mkdir()
    (src / "inside").symlink_to("layers")
    (tmp_path / "outside").mkdir()
    assert chosen({"name": "tiny:Tiny"})[0].__name__ == "Tiny"
    (tmp_path / link).symlink_to(tmp_path / "outside")
    with refused(f"{link} is a link to a folder, so DVC would not see"):
        chosen({"name": "tiny:Tiny"})
