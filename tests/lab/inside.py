"""The lab's entry point inside its isolation: inside.py record|live|day TAKE_AS_JSON."""

import json
import sys

from tests.lab.day import play_case
from tests.lab.live import play_and_check
from tests.lab.recording import Take, record

if __name__ == "__main__":
    action = {"record": record, "live": play_and_check, "day": play_case}[sys.argv[1]]
    sys.exit(action(Take(**json.loads(sys.argv[2]))))
