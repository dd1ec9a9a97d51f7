"""Small Python functions that share their boilerplate, as real ones do."""


def function(name, call):
    return (
        f"def {name}(path):\n    try:\n        return json.{call}(open(path))\n"
        "    except OSError:\n        log.warning(path)\n        return None\n\n\n"
    )


LOAD, SAVE = function("load", "load"), function("save", "dump")
TOP, BOTTOM = "import log\n\n\n", "def main():\n    run()\n"


def module(*functions):
    return TOP + "".join(functions) + BOTTOM
