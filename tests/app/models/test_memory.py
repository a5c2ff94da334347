import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from analysis.base.errors import CapLensError
from analysis.base.memory import collector_paused
from app.models.memory import BUDGET_VARIABLE, Footprint, LoadedModels, check_fits

SIX_OF_TWENTY = Footprint(6 * 10**9, "the CPU", 20 * 10**9)  # So two fit in the usual share, and three do not.


def use(loaded, key, footprint=SIX_OF_TWENTY):
    with loaded.using(key, footprint, object, alone=True) as model:
        return model


def test_the_model_that_was_used_longest_ago_makes_room():
    loaded = LoadedModels()
    first = use(loaded, "a")
    use(loaded, "endpoint", Footprint())
    use(loaded, "elsewhere", SIX_OF_TWENTY._replace(device="cuda:0"))
    use(loaded, "b")
    assert use(loaded, "a") is first
    use(loaded, "c")
    assert [key for key in ("a", "b", "c", "endpoint", "elsewhere") if key not in loaded] == ["b"]


def test_a_model_at_work_stays_and_the_newcomer_waits(monkeypatch):
    monkeypatch.setenv(BUDGET_VARIABLE, "7")
    loaded, busy = LoadedModels(), threading.Event()

    def load():
        return busy.is_set()

    def newcomer():
        with loaded.using("b", SIX_OF_TWENTY, load, alone=True) as loaded_beside_the_other:
            return loaded_beside_the_other

    with ThreadPoolExecutor() as pool:
        with loaded.using("a", SIX_OF_TWENTY, object, alone=True):
            busy.set()
            waiting = pool.submit(newcomer)
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
            busy.clear()
        assert waiting.result(60) is False and "a" not in loaded


def test_a_job_gets_the_memory_of_idle_models_only():
    loaded = LoadedModels()
    use(loaded, "idle"), use(loaded, "endpoint", Footprint())
    with loaded.using("busy", SIX_OF_TWENTY, object, alone=True):
        loaded.make_room()
    assert [key for key in ("idle", "busy", "endpoint") if key not in loaded] == ["idle"]


def test_a_dropped_model_is_freed_though_it_was_hidden_from_the_collector():
    class Network:
        def __init__(self):
            self.parent = self

    loaded = LoadedModels()
    with collector_paused(), loaded.using("a", SIX_OF_TWENTY, Network, alone=True) as network:
        alive = weakref.ref(network)
    del network
    loaded.make_room()
    assert alive() is None


def test_a_load_that_fails_is_tried_again():
    loaded = LoadedModels()
    with pytest.raises(ZeroDivisionError), loaded.using("a", SIX_OF_TWENTY, lambda: 1 / 0, alone=True):
        pass
    assert "a" not in loaded and use(loaded, "a") is not None


@pytest.mark.parametrize(
    ("budget", "message"), [("5", r"too large.*6\.0 GB.*5\.0 GB on the CPU"), ("lots", "gigabytes")]
)
def test_a_model_over_the_budget_is_refused(monkeypatch, budget, message):
    check_fits("big", SIX_OF_TWENTY)
    monkeypatch.setenv(BUDGET_VARIABLE, budget)
    with pytest.raises(CapLensError, match=message):
        check_fits("big", SIX_OF_TWENTY)
