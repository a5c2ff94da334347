"""`caplens check`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from app.cli.options import DeviceOption


def check(device: DeviceOption = None) -> None:
    """Check that a GPU gives the CPU's captions, gradients and features, and show its speed. Nothing is downloaded."""
    from app.workspace.checkpoints import BUNDLED, EVENTS, bundled_folder
    from assets import ASSETS
    from dic_models.check import DeviceCheck
    from dic_models.device import choose_device, probe_choice

    chosen, failed = choose_device(device), 0
    with TemporaryDirectory() as scratch:
        models = [bundled_folder(name) for name in BUNDLED]
        for step, result in DeviceCheck(chosen, models, ASSETS / EVENTS, Path(scratch)).run():
            print(f"{'ok' if result.passed else 'FAILED':<7}{step:<23}{result.found}", flush=True)
            failed += not result.passed
    if failed:
        print(f"{failed} of the steps failed. Use --device cpu until they pass.")
    elif chosen.type == "cpu":
        print("No GPU was checked: these are the CPU's own results and speeds.")
    else:
        print("Every step passed.")
    raise typer.Exit(1 if failed or probe_choice(device).problem else 0)
