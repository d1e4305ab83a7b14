"""`vection compare`: print a table of training runs' errors, and whether each beats the first."""

import json
from pathlib import Path

from vection.core.console import VectionError, say, some
from vection.experiments.comparing import comparison
from vection.experiments.page import write_page
from vection.experiments.table import as_text


def compare_runs(
    names: list[str],
    data: Path | None,
    data_format: str,
    fail_if_worse: bool,
    as_json: bool,
    page: Path | None,
) -> None:
    """Compare the named training runs, and print the result as a table or as JSON.

    With `page`, it is also written to that HTML file. With `fail_if_worse`, a run that is worse than the
    first raises an error.
    """
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise VectionError(f"-o must name an .html file, not {page}. For the figures, add --json.")
    with comparison(names, data, data_format) as found:
        print(json.dumps(found.summary(), indent=2) if as_json else as_text(found), flush=True)
        if page:
            write_page(found, page)
            say(f"Wrote {page}")
    if not fail_if_worse:
        return
    base, *others = found.rows
    if not others:
        raise VectionError(
            f"--fail-if-worse has no run to check. Name one: vection compare {base.name} workspace"
        )
    if worse := [row.name for row in others if row.worse]:
        raise VectionError(f"worse than {base.name}: {some(worse)}")
