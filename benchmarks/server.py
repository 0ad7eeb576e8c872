"""Lets the benchmark program call a module's functions, so that Python starts once for many jobs.

python3 server.py MODULE

Each line of input is [FUNCTION, ARGUMENT, ...] in JSON, and is answered by a line of {"value": ...} or {"error": ...}.
"""

import importlib
import json
import os
import sys
import traceback


def main() -> None:
    # Libraries print to standard output, so the replies move to a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    module = importlib.import_module(sys.argv[1])
    for line in sys.stdin:
        function, *arguments = json.loads(line)
        try:
            reply = json.dumps({"value": getattr(module, function)(*arguments)}, allow_nan=False)
        except Exception:
            reply = json.dumps({"error": traceback.format_exc(limit=-3)})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
