"""Runs a Python module as a program, inside one vcrpy cassette: `under_vcr.py record|replay CASSETTE MODULE`."""

import runpy
import sys

import vcr  # type: ignore[import-untyped]

mode, cassette, module = sys.argv[1:]
sys.argv = [module]
replaying = mode == "replay"
with vcr.use_cassette(
    cassette,
    record_mode="none" if replaying else "all",
    allow_playback_repeats=replaying,
    filter_headers=["authorization"],
):
    try:
        runpy.run_module(module, run_name="__main__")
    except SystemExit as stop:
        if stop.code:
            raise
