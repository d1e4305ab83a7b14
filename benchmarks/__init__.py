"""Measurements of error, time and memory. Run them on an idle machine: `make benchmarks`."""
