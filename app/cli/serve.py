"""`caplens serve`."""

from typing import Annotated

import typer

from app.cli.options import DeviceOption, WorkspaceOption, open_workspace
from app.rating.address import URL_VARIABLE


def serve(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8501,
    host: Annotated[
        str, typer.Option(help="The address to listen on. With any but loopback, the dashboard needs a secret.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str | None,
        typer.Option(
            envvar=URL_VARIABLE, help="The address that raters use, such as a proxy's. The dashboard needs a secret."
        ),
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the dashboard in a browser.")] = True,
    workspace: WorkspaceOption = None,
    device: DeviceOption = None,
) -> None:
    """Open the dashboard. Plain `caplens` does the same."""
    from app.dashboard.server import run_server

    home = open_workspace(workspace)
    home.tidy()
    run_server(home, host, port, browser, device, public_url)
