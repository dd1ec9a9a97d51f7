"""Python runs this at start-up when its folder is on PYTHONPATH. It carries simulations into turnd."""

import os
import runpy
import sys

if {"serve", "run"} & set(sys.orig_argv):
    simulation = runpy.run_path(os.path.join(os.path.dirname(__file__), "..", "simulation.py"))
    for name in os.environ["TURND_TEST_SIMULATE"].split():
        if "serve" in sys.orig_argv or name not in ("watcher", "no-events"):
            simulation["apply"](name)
