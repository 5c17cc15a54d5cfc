import gc
import shlex
import signal
import threading
from types import SimpleNamespace

import pytest
from hypothesis import settings

from measure import DATA

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

# A test process started in the background inherits an ignored SIGINT.
if threading.current_thread() is threading.main_thread():
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def data():
    """The directory of published instances, which `ROFW_DATA` names."""
    if not DATA.is_dir():
        pytest.skip("the published instances are not here")
    return DATA


@pytest.fixture(autouse=True)
def _temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _frozen_gc():
    """Freeze the millions of long-lived objects of compiled kernels, so that GC stays fast."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture
def cli(capfd):
    """A function that runs a command line in this process and returns `status`, `out`, `err`."""
    from rofw.frontends.cli.main import run_command_line

    def run_cli(line):
        status = run_command_line(shlex.split(line))
        return SimpleNamespace(status=status, **capfd.readouterr()._asdict())

    return run_cli


@pytest.fixture
def advance_clock(monkeypatch):
    """Freeze the clock of runs, and return a function that advances it by some seconds."""
    increments = []
    for module in ("rofw.engine.timing.perf_counter", "rofw.jit.excluded_time.time.perf_counter"):
        monkeypatch.setattr(module, lambda: float(sum(increments)))
    return increments.append


@pytest.fixture
def fresh_host():
    """A new plugin host, so that plugins that a test loads do not affect other tests."""
    from rofw.host import get_host

    get_host.cache_clear()
    yield get_host()
    get_host.cache_clear()
