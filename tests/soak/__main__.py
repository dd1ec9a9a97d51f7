"""The long fault runs. docs/guarantees.md describes them."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from tests.soak.endurance import run_endurance
from tests.soak.kills import run_kills
from tests.support.home import Home


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("run", nargs="?", choices=["kills", "endurance"], default="kills")
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    home = Home(Path(tempfile.mkdtemp(prefix="turnd-soak-")).resolve())
    print(f"Running in {home.folder}, which is kept if the run fails.", flush=True)
    began = time.monotonic()
    try:
        if options.run == "kills":
            figures = run_kills(home, options.kills, options.seed)
        else:
            figures = run_endurance(home, options.minutes * 60, options.seed)
    finally:
        home.close()
    shutil.rmtree(home.folder, ignore_errors=True)
    for name, value in (figures | {"seconds": round(time.monotonic() - began)}).items():
        print(f"{name:<36} {value}")


main()
