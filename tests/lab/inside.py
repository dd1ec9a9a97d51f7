"""The lab's entry point inside its isolation: inside.py record|live TAKE_AS_JSON."""

import json
import sys

from tests.lab.live import play_and_check
from tests.lab.recording import Take, record

if __name__ == "__main__":
    action = {"record": record, "live": play_and_check}[sys.argv[1]]
    sys.exit(action(Take(**json.loads(sys.argv[2]))))
