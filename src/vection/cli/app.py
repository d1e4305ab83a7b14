"""The `vection` command line: its subcommands and their options.

Each subcommand imports what it needs when it runs, so `--help` is quick.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import vection
from vection.core.console import VectionError, clear_errors
from vection.formats.frame_names import Pairing
from vection.runtime.options import Format, PredictOptions, listed, select

app = typer.Typer(
    help="Optical flow, stereo scene flow and driving: run a model, or train your own with `dvc repro`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
FLOW = "Flow"
STEREO = "Stereo and scene flow"
UDACITY = "Udacity's simulator"

ModelPath = Annotated[
    Path | None,
    Option(
        help="An export folder, an .onnx file or a name in models/.", show_default="the pretrained weights"
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the figures as JSON.")]
Fast = Annotated[bool, Option("--fast", help="Work at a fraction of the height and width.")]
MaxSide = Annotated[
    int | None, Option(help="Shrink frames to this longest side; results keep the input's size.")
]
Device = Annotated[str, Option(help="auto, cpu, cuda, tensorrt, openvino or coreml.")]
Threads = Annotated[int | None, Option(help="CPU threads for the network.", show_default="all cores")]
Frames = Annotated[
    str | None, Option(metavar="START:STOP", help="Only these frames, from 0 and without STOP.")
]
Stride = Annotated[int | None, Option(min=1, help="Take every Nth frame.", show_default="1")]
Clip = Annotated[Path, Argument(metavar="VIDEO", help="A video file, or a folder of frames.")]
ClipPairing = Annotated[
    Pairing, Option(help="sequence takes a folder's images as one clip.", case_sensitive=False)
]


def _version(wanted: bool) -> None:
    """Print the version and exit, if `--version` was given."""
    if wanted:
        print(vection.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="The project's folder, which may be new.")],
) -> None:
    """Start a pipeline project, with git and DVC."""
    from vection.project.init import create_project

    create_project(folder)


@app.command()
def use(
    recipe: Annotated[str | None, Argument(help="The recipe to use. Without one, they are listed.")] = None,
) -> None:
    """Copy a recipe to params.yaml, keeping a backup. With no name, list the recipes."""
    from vection.project.use import list_recipes, use_recipe

    use_recipe(recipe) if recipe else list_recipes()


@app.command()
def upgrade() -> None:
    """Update this project's pipeline files to the installed vection, and show what changed."""
    from vection.project.upgrade import upgrade_project

    upgrade_project()


@app.command()
def check(as_json: AsJson = False) -> None:
    """Run params.yaml for a few steps, and say how long its training would take. Nothing is written."""
    from vection.cli.check import check_params

    check_params(as_json)


@app.command()
def compare(
    names: Annotated[
        list[str] | None,
        Argument(
            metavar="[BASE [OTHER...]]",
            help="Git revisions, experiments or patterns of them, workspace, names in models/, "
            "export folders or pretrained. Each is compared with the first.",
            show_default="HEAD, and the experiments on it",
        ),
    ] = None,
    data: Annotated[
        Path | None, Option(help="Score every model on this test set.", show_default="that of BASE")
    ] = None,
    format: Annotated[str, Option(help="The format of --data, as in data.format.")] = "auto",
    fail_if_worse: Annotated[
        bool, Option("--fail-if-worse", help="Exit with an error if a run is worse than BASE.")
    ] = False,
    as_json: AsJson = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="An .html page, with curves and the most changed samples.")
    ] = None,
) -> None:
    """Compare runs, and tell whether a gain is more than luck."""
    from vection.cli.compare import compare_runs

    compare_runs(names or [], data, format, fail_if_worse, as_json, output)


@app.command()
def keep(
    name: Annotated[
        str,
        Argument(help="The name to give it in models/. If an experiment has this name, that one is kept."),
    ],
    source: Annotated[
        str | None,
        Option(
            "--from", metavar="RUN", help="An experiment or git revision.", show_default="this folder's run"
        ),
    ] = None,
    step: Annotated[
        str | None, Option(help="A step number, best or latest.", show_default="the run's model")
    ] = None,
) -> None:
    """Copy a run's model into models/, with its figures and verdicts."""
    from vection.experiments import keep as keeping

    keeping.keep(name, step, source)


@app.command("import")
def import_(
    file: Annotated[Path, Argument(help="The authors' checkpoint, or a hyperParams.json.")],
    name: Annotated[str, Argument(help="The name of the new model and recipe.")],
) -> None:
    """Turn a published checkpoint into a kept model and a recipe, or a hyperParams.json into a recipe."""
    from vection.importers.converting import import_checkpoint

    import_checkpoint(file, name)


@app.command()
def export(
    name: Annotated[str, Argument(help='A name in models/, or "pretrained".')],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    formats: Annotated[
        list[str] | None,
        Option(
            "--format", help="As in export.formats; repeat it, or use commas.", show_default="the model's"
        ),
    ] = None,
    size: Annotated[
        str | None,
        Option(
            metavar="HEIGHTxWIDTH",
            help="The frame size of the fixed-size formats.",
            show_default="the model's",
        ),
    ] = None,
) -> None:
    """Export a model that `vection keep` saved, and check that each exported file predicts as it does."""
    from vection.export.kept import export_kept

    export_kept(name, output, formats, size)


@app.command()
def predict(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="INPUT...",
            help="Two images, a folder, a video or a table of pairs. For stereo: LEFT RIGHT --stereo. "
            "For scene flow: LEFT1 RIGHT1 LEFT2 RIGHT2. For a driving model: a log.",
        ),
    ],
    output: Annotated[
        str, Option("--output", "-o", help="A .flo, .pfm, .npy, colour .png, .mp4 or .csv file, or a folder.")
    ],
    model: ModelPath = None,
    fast: Fast = False,
    max_side: MaxSide = None,
    device: Device = "auto",
    threads: Threads = None,
    frames: Frames = None,
    stride: Stride = None,
    format: Annotated[
        Format | None,
        Option(
            help="The format of a folder's files; kitti is 16-bit PNG.",
            case_sensitive=False,
            rich_help_panel=FLOW,
        ),
    ] = None,
    side_by_side: Annotated[
        bool,
        Option(
            "--side-by-side",
            help="Flow: show the input beside the colours. Stereo: a frame holds both views.",
        ),
    ] = False,
    mask: Annotated[
        bool,
        Option("--mask", help="Mark the pixels that fail the forward-backward check.", rich_help_panel=FLOW),
    ] = False,
    max_flow: Annotated[
        float | None, Option(help="The flow, in pixels, that is drawn in full colour.", rich_help_panel=FLOW)
    ] = None,
    pairing: Annotated[
        Pairing | None,
        Option(
            help="How a folder's frames are paired, where their names are ambiguous.",
            case_sensitive=False,
            show_default="auto",
            rich_help_panel=FLOW,
        ),
    ] = None,
    keep_gaps: Annotated[
        bool, Option("--keep-gaps", help="Pair across missing frames.", rich_help_panel=FLOW)
    ] = False,
    stereo: Annotated[
        bool, Option("--stereo", help="The inputs are LEFT RIGHT: give disparity.", rich_help_panel=STEREO)
    ] = False,
    sceneflow: Annotated[
        bool,
        Option(
            "--sceneflow", help="The input is a stereo recording: give scene flow.", rich_help_panel=STEREO
        ),
    ] = False,
    calibration: Annotated[
        Path | None,
        Option(
            help="A calibration file of KITTI, Middlebury, ROS, OpenCV, Kalibr, EuRoC, ORB-SLAM or ZED. "
            "It adds depth.",
            rich_help_panel=STEREO,
        ),
    ] = None,
    focal: Annotated[float | None, Option(help="Focal length in pixels.", rich_help_panel=STEREO)] = None,
    baseline: Annotated[
        float | None,
        Option(help="Metres between the cameras; it overrides a file's.", rich_help_panel=STEREO),
    ] = None,
    raw: Annotated[
        bool | None,
        Option(
            "--raw/--rectified",
            help="Whether the views need rectifying.",
            show_default="detected",
            rich_help_panel=STEREO,
        ),
    ] = None,
    save: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="The outputs to write, such as depth,valid or poses."),
    ] = None,
) -> None:
    """Run a model on your images or video."""
    from vection.cli.models import ModelChoice
    from vection.cli.predict import predict_files

    options = PredictOptions(
        format,
        side_by_side,
        mask,
        max_flow,
        calibration,
        focal,
        baseline,
        pairing,
        keep_gaps,
        stereo,
        frames,
        stride,
        raw,
        sceneflow,
        listed(save),
    )
    predict_files(inputs, output, ModelChoice(model, fast, max_side, device, threads), options)


@app.command()
def track(
    source: Clip,
    output: Annotated[Path, Option("--output", "-o", help="A .csv table of positions, or an .mp4 video.")],
    point: Annotated[
        list[str] | None, Option(metavar="X,Y", help="A point of the first frame; repeat it for more.")
    ] = None,
    points: Annotated[
        Path | None, Option(help="A table of points, with the columns x and y, and perhaps frame.")
    ] = None,
    box: Annotated[
        str | None, Option(metavar="X,Y,WIDTH,HEIGHT", help="Spread points over this box of the first frame.")
    ] = None,
    mask: Annotated[Path | None, Option(help="Spread points over what this image marks.")] = None,
    corners: Annotated[
        int | None,
        Option(min=1, max=5000, help="Without points: how many corners to keep in view.", show_default="200"),
    ] = None,
    model: ModelPath = None,
    fast: Fast = False,
    max_side: MaxSide = None,
    device: Device = "auto",
    threads: Threads = None,
    frames: Frames = None,
    stride: Stride = None,
    pairing: ClipPairing = Pairing.AUTO,
) -> None:
    """Follow points through a video, and tell when each is hidden."""
    from vection.cli.models import ModelChoice
    from vection.cli.track import track_points

    choice = ModelChoice(model, fast, max_side, device, threads)
    chosen = select(frames, stride)
    track_points(source, output, choice, points, point or [], box, mask, corners, chosen, pairing)


@app.command()
def motion(
    source: Clip,
    output: Annotated[
        str,
        Option("--output", "-o", help="An .mp4 video, or a folder for masks/, camera.csv and objects.csv."),
    ],
    model: ModelPath = None,
    fast: Fast = False,
    max_side: MaxSide = None,
    device: Device = "auto",
    threads: Threads = None,
    frames: Frames = None,
    stride: Stride = None,
    pairing: ClipPairing = Pairing.AUTO,
) -> None:
    """Estimate the camera's motion in a video, and find the objects that move by themselves."""
    from vection.cli.models import ModelChoice
    from vection.cli.motion import write_motion

    choice = ModelChoice(model, fast, max_side, device, threads)
    write_motion(source, output, choice, select(frames, stride), pairing)


@app.command()
def score(
    predicted: Annotated[Path, Argument(help="A file or folder of predictions.")],
    truth: Annotated[Path, Argument(help="A file, a dataset's folder or a table of pairs.")],
    as_json: AsJson = False,
    png: Annotated[
        Literal["kitti", "vkitti"] | None,
        Option(
            help="Whose encoding the truth's PNG files have: KITTI's, or Virtual KITTI's.",
            case_sensitive=False,
            show_default="kitti",
        ),
    ] = None,
) -> None:
    """Score flow, disparity or scene flow, as files, folders or a table, by the benchmarks' definitions."""
    from vection.cli.score import print_figures
    from vection.runtime.scoring.scores import score_files

    print_figures(score_files(predicted, truth, png), as_json)


@app.command()
def drive(
    model: Annotated[Path, Option(help="An export folder, an .onnx file or a name in models/.")] = Path(
        "outputs/export"
    ),
    output: Annotated[
        Path | None, Option("--output", "-o", help="The video to save.", show_default="drive.mp4")
    ] = None,
    routes: Annotated[
        int | None, Option(min=1, max=1000, help="How many unseen routes to drive.", show_default="3")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, max=999_000, help="The number of the first route.", show_default="0")
    ] = None,
    condition: Annotated[
        Literal["empty", "traffic", "unseen-weather"] | None,
        Option(help="The world to drive in.", show_default="as in training"),
    ] = None,
    udacity: Annotated[
        bool, Option("--udacity", help="Steer Udacity's simulator instead.", rich_help_panel=UDACITY)
    ] = False,
    port: Annotated[
        int | None,
        Option(min=0, max=65535, help="Where to listen.", show_default="4567", rich_help_panel=UDACITY),
    ] = None,
    speed: Annotated[
        float | None,
        Option(
            help="The speed to hold, in mph.", show_default="the policy's own pedals", rich_help_panel=UDACITY
        ),
    ] = None,
) -> None:
    """Let a driving model drive in the simulator, and save a video."""
    from vection.runtime.kept_models import export_named

    model = export_named(model)
    if udacity:
        from vection.runtime.driving.udacity import serve

        _refuse("does not apply to --udacity", output=output, routes=routes, seed=seed, condition=condition)
        serve(model, 4567 if port is None else port, speed)
        return
    _refuse("needs --udacity", port=port, speed=speed)
    from vection.cli.drive import drive_export

    first = seed or 0
    drive_export(model, output or Path("drive.mp4"), range(first, first + (routes or 3)), condition)


def _refuse(reason: str, **options: object) -> None:
    """Refuse the first of these command-line options that was given, with `reason` as the message."""
    if given := [name for name, value in options.items() if value is not None]:
        raise VectionError(f"--{given[0]} {reason}")


def main() -> None:
    """Run the `vection` command."""
    with clear_errors():
        app()
