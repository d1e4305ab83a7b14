"""Everything that vection says to its user: notes, warnings, progress and errors."""

import os
import sys
import time
import traceback
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from vection.core import paths

T = TypeVar("T")
OUT_OF_MEMORY = "out of memory. Work at a smaller size: --max-side for predict, or data.footage.maxSide."
_LOG_INTERVAL = 10
"""The seconds between progress lines, when stderr is not a terminal."""
_status: list[Any] = []
"""The spinner of `status_line`, while one is shown."""


class VectionError(ValueError):
    """An error in the user's input. The message names the file or key, what is wrong, and what to do."""


def say(message: str) -> None:
    """Print a message to stderr, which leaves stdout to results."""
    if _status:
        _status[0].console.out(message, highlight=False)  # This puts it above the spinner.
    else:
        print(message, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    """Print a warning to stderr."""
    say(f"warning: {message}")


def some(names: Sequence[object], shown: int = 3) -> str:
    """List the first few names for a message, and say how many more there are."""
    listed = ", ".join(str(name) for name in names[:shown])
    return f"{listed} and {len(names) - shown:,} more" if len(names) > shown else listed


@contextmanager
def clear_errors() -> Iterator[None]:
    """End the program with one line, not a traceback, when the user can fix the cause."""
    try:
        yield
    except VectionError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        say("Interrupted.")
        sys.exit(130)
    except MemoryError:
        sys.exit(f"error: {OUT_OF_MEMORY}")
    except UnicodeEncodeError as error:
        # Python hands over a file name's stray bytes as surrogates, which no table or page can hold.
        start = error.object.rfind("\n", 0, error.start) + 1
        text = error.object[max(start, error.start - 60) : error.end + 30].partition("\n")[0]
        shown = text.encode(errors="surrogateescape").decode(errors="backslashreplace")
        sys.exit(f'error: a file or folder name is not UTF-8, in "{shown}". Rename it.')
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and not (paths.PACKAGE / "training").is_dir():
            sys.exit(
                f"error: this needs the full install; only the runtime is here, without {error.name}. "
                "Run `pip uninstall vection-runtime`, then `pip install path/to/vection`."
            )
        if not (place := _in_own_code(error)):
            raise
        sys.exit(f"error: {place}: {type(error).__name__}: {getattr(error, 'msg', None) or error}")


def _in_own_code(error: Exception) -> str | None:
    """Find the innermost file and line of the user's `src/` in an error's traceback, if there is one."""
    lines = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        lines.append((error.filename or "", error.lineno))
    for name, line in reversed(lines):
        file = Path(name).absolute()
        if file.is_relative_to(paths.SOURCE.absolute()) and not file.is_relative_to(paths.PACKAGE):
            return f"{file.relative_to(Path.cwd())}, line {line}"
    return None


def track(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    """Yield `items` while showing progress: a bar in a terminal, or a line every ten seconds in a log."""
    if sys.stderr.isatty() and not _status:
        from rich import console, markup, progress

        terminal = console.Console(stderr=True)
        yield from progress.track(items, markup.escape(label), total, console=terminal, transient=True)
        return
    last = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        line = f"{label}: {count:,}" + (f" of {total:,}" if total else "")
        if _status:
            set_status(line)
        elif time.monotonic() - last > _LOG_INTERVAL:
            say(line)
            last = time.monotonic()
    set_status(None)


@contextmanager
def status_line(label: str) -> Iterator[None]:
    """On a terminal, show a spinner with `label` and the elapsed time below all messages.

    It shows that a step which prints nothing, such as compiling, is still going. A log gets no such line.
    """
    if not sys.stderr.isatty() or _status:
        yield
        return
    from rich import console, progress

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.fields[label]}{task.description}", markup=False),
        progress.TimeElapsedColumn(),
    )
    # The spinner writes to its own copy of the descriptor, since stderr is muted while converters run.
    with open(os.dup(sys.stderr.fileno()), "w", encoding=sys.stderr.encoding, errors="replace") as screen:
        terminal = console.Console(file=screen, soft_wrap=True)
        spinner = progress.Progress(
            *columns,
            console=terminal,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        with spinner:
            terminal.show_cursor(True)  # A killed stage could not bring it back.
            spinner.add_task("", label=label)
            _status.append(spinner)
            try:
                yield
            finally:
                _status.clear()


def set_status(detail: str | None) -> None:
    """Show `detail` beside the terminal's progress spinner, if one is running. None clears the text."""
    for spinner in _status:
        spinner.update(spinner.task_ids[0], description=f": {detail}" if detail else "")


def counted(count: int, noun: str) -> str:
    """Put a count before its noun, such as `1 sample` or `1,200 samples`."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def clock(seconds: float) -> str:
    """Write a duration as MM:SS, or from an hour on as H:MM:SS."""
    return str(timedelta(seconds=round(seconds))).removeprefix("0:")
