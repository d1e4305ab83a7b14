"""`python -m vection` is the `vection` command."""

from vection.cli import main

main()
