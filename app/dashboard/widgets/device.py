"""The sidebar's line on where models run."""

import json
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import streamlit as st

from app.dashboard.widgets.text import plain


def show_device(name: str | None) -> None:
    """Call this last: after the server starts, the first call waits some seconds for the answer."""
    device, problem = _report(name).result()
    with st.sidebar.container(key="device"):
        if device:
            st.caption(f":material/memory: Models run on {plain(device)}.")
        if problem:
            (st.warning if device else st.error)(plain(problem))


@st.cache_resource(show_spinner=False)
def _report(name: str | None) -> "Future[tuple[str, str]]":
    """A future, so that a click which ends the waiting run does not end the probe."""
    return ThreadPoolExecutor(1).submit(_probe, name)


def _probe(name: str | None) -> tuple[str, str]:
    """Until a page needs torch, another process asks it. So an idle dashboard holds none of a shared GPU's memory."""
    if "torch" in sys.modules:
        from dic_models.device import report

        return report(name)
    command = [sys.executable, "-m", "dic_models.device", *([] if name is None else [name])]
    done = subprocess.run(command, capture_output=True, text=True, encoding="utf-8", errors="replace", check=False)
    if done.returncode:
        return "", f"Torch could not start, so no model can run: {done.stderr.strip().rpartition(chr(10))[2]}"
    device, problem = json.loads(done.stdout.splitlines()[-1])
    return device, problem
