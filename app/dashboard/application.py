"""The dashboard as a Streamlit application, with CapLens's settings and theme."""

import sys
import tomllib
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from analysis.data.pictures import MAX_MEGABYTES
from app.dashboard.shell import render
from app.workspace.workspace import Workspace
from assets import ASSETS

SETTINGS = {
    "server.headless": True,
    "server.fileWatcherType": "none",
    "server.maxUploadSize": MAX_MEGABYTES,
    "browser.gatherUsageStats": False,
    "logger.hideWelcomeMessage": True,  # Streamlit's own asks an outside service for this machine's address.
    "client.toolbarMode": "viewer",
    "client.showErrorDetails": "none",
    # Send every element whole. After two quick steps, the server can refer to a copy that the browser has just dropped,
    # and the browser then closes the connection for good.
    "global.minCachedMessageSize": sys.maxsize,
}


def run_dashboard(
    workspace: Workspace,
    device: str | None,
    host: str,
    port: int,
    origin: str,
    guard: Middleware,
    lifespan: Callable[[Any], AbstractAsyncContextManager[None]],
) -> None:
    """Serve the pages behind `guard` until the process is stopped. Browsers reach them at `origin`."""
    theme = tomllib.loads((ASSETS / "theme/theme.toml").read_text(encoding="utf-8"))
    place = {"server.address": host, "server.port": port, "server.corsAllowedOrigins": [origin]}
    application = st.App(partial(render, workspace, device), middleware=[guard], lifespan=lifespan)
    application.run(config=theme | SETTINGS | place)
