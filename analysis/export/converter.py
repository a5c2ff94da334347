"""Vega-Lite to SVG, in a process of its own.

The converter's JavaScript engine does not raise an error when it is short of memory: it ends the whole process.
Run as a program, this file reads a chart from each line and answers with a line, both in JSON.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any


class Converter:
    """It starts on first use, serves one thread at a time, and ends when the process that started it does."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()

    def svg(self, spec: dict[str, Any]) -> str:
        """Draw a chart. Raises `ChildProcessError` if the converter died, and `ValueError` for a faulty chart."""
        with self._turn:
            process, self._process = self._process, None  # One that is interrupted would answer the wrong request.
            if process is None or process.poll() is not None:
                command = [sys.executable, "-P", __file__]
                process = subprocess.Popen(
                    command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
                )
            assert process.stdin and process.stdout
            with suppress(OSError):
                process.stdin.write(json.dumps(spec).encode() + b"\n")
                process.stdin.flush()
            if not (line := process.stdout.readline()).endswith(b"\n"):
                process.communicate()
                raise ChildProcessError(f"exit code {process.returncode}")
            self._process = process
        answer = json.loads(line)
        if "error" in answer:
            raise ValueError(answer["error"])
        return answer["svg"]


def _serve() -> None:
    import vl_convert

    for line in sys.stdin.buffer:
        try:
            answer = {"svg": vl_convert.vegalite_to_svg(json.loads(line), allowed_base_urls=[])}
        except ValueError as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
