"""The h5warp benchmark. Run `python -m bench --help`; docs/benchmark.md gives the method."""
