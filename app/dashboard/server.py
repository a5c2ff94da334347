"""Starting Streamlit with CapLens's settings, behind the guard."""

import os
import socket
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import urlencode

import streamlit as st
from starlette.middleware import Middleware

from analysis.data.pictures import MAX_MEGABYTES
from analysis.memory import keep_freed_memory
from app.dashboard.shell import render
from app.rating.address import URL_VARIABLE, is_loopback, public_address
from app.rating.guard import Guard, choose_secret
from app.rating.routes import rating_app
from app.workspace.studies import study_store
from app.workspace.workspace import Workspace
from assets import ASSETS

EVERY_ADDRESS = ("", "0.0.0.0", "::")


def run_server(
    workspace: Workspace, host: str, port: int, browser: bool, device: str | None, public_url: str | None = None
) -> None:
    workspace.datasets()  # A workspace that cannot be opened is reported here, not on every page.
    keep_freed_memory()
    secret = choose_secret()
    locked = bool(public_url) or not is_loopback(host)
    here = _url("localhost" if host in EVERY_ADDRESS else host, port)
    public = _url(socket.gethostname(), port) if host in EVERY_ADDRESS else here
    public = public_address(public_url) if public_url else public
    os.environ[URL_VARIABLE] = public  # The page that writes raters' links reads it.
    entrance = f"{here}/?{urlencode({'secret': secret})}" if locked else here

    @asynccontextmanager
    async def announce(app: st.App) -> AsyncIterator[None]:
        print(f"CapLens is at {entrance}")
        if locked:
            print(f"From other machines: {public}\nThe dashboard's secret, which raters do not need: {secret}")
        else:
            print(f"Only through a proxy or tunnel does it ask for its secret: {secret}")
        print("Press Ctrl+C to stop.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[entrance], daemon=True).start()
        yield

    theme = tomllib.loads((ASSETS / "theme/theme.toml").read_text())
    settings = {
        "server.address": host,
        "server.port": port,
        "server.headless": True,
        "server.corsAllowedOrigins": [public],
        "server.fileWatcherType": "none",
        "server.maxUploadSize": MAX_MEGABYTES,
        "browser.gatherUsageStats": False,
        "logger.hideWelcomeMessage": True,  # Streamlit's own asks an outside service for this machine's address.
        "client.toolbarMode": "viewer",
        "client.showErrorDetails": "none",
    }
    guard = Middleware(Guard, rating_app(study_store(workspace).path), secret, locked, port)
    st.App(partial(render, workspace, device), middleware=[guard], lifespan=announce).run(config=theme | settings)


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
