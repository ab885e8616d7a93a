"""Runs under pyfsr 0.29.0. For each task id on stdin, rebuilds that investigation and prints its time and metrics."""

import json
import os
import sys
import time
from importlib import import_module


def main() -> None:
    # The rest of the benchmark is checked against an older pyfsr, which has no traces.
    client = import_module("pyfsr").FortiSOAR(
        os.environ["FSR_BASE_URL"], token=os.environ["FSR_API_KEY"], verify_ssl=os.environ["FSR_CA_FILE"]
    )
    for line in sys.stdin:
        started = time.perf_counter()
        metrics = client.ai.traces.investigation(line.strip()).metrics()
        print(json.dumps({"milliseconds": (time.perf_counter() - started) * 1000, "metrics": metrics}), flush=True)


if __name__ == "__main__":
    main()
