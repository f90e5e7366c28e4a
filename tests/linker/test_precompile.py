import os
import subprocess
import sys
import time

import pytest
from numba import typeof

from namelink import Linker
from namelink.kb.store import STARTER
from namelink.linker import precompile
from namelink.linker.precompile import create_empty_tables
from namelink.linker.predictions import make_predictions
from namelink.mentions.foreign_text import find_foreign_text
from namelink.mentions.recogniser import detect_names, resolve_mentions
from namelink.parallel import get_cpu_count
from namelink.ranking.registry import load_method_class

# The script has no `__main__` guard, and forces precompilation although the cache is warm.
UNGUARDED_SCRIPT = """\
import logging, multiprocessing, sys, threading
from namelink import Linker
from namelink.linker import precompile

precompile.can_precompile, precompile.get_cpu_count = lambda kernel: True, lambda: 2
logging.basicConfig(level=logging.INFO)
print("started", flush=True)

def link_text():
    print(Linker().link("Armenia")[0].title, flush=True)

{launch}
"""
LAUNCH_SNIPPETS = {
    "main-thread": "link_text()",
    "daemonic-process": (
        "process = multiprocessing.get_context('fork').Process(target=link_text, daemon=True)\n"
        "process.start(); process.join()"
    ),
    "after-main-thread": (
        "import concurrent.futures.thread\n"
        "threading.Thread(target=lambda: (threading.main_thread().join(), link_text())).start()"
    ),
    "failing-subprocess": "sys.executable = 'false'; link_text()",
    "missing-executable": "sys.executable = __file__ + '.missing'; link_text()",
}
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and sh")


@pytest.mark.parametrize("kb_source", ["starter", "built"])
def test_empty_tables_have_same_numba_types_as_real_tables(kb_source, request):
    linker = Linker(STARTER if kb_source == "starter" else request.getfixturevalue("small_kb"))
    pipeline = linker._pipeline
    assert typeof(pipeline.tables) == typeof(create_empty_tables(pipeline.method.score_kernel))


@pytest.mark.skipif(get_cpu_count() < 2, reason="needs two cores")
def test_cold_cache_logs_progress_and_compiles_each_step_once(run, tmp_path):
    arguments = ["link", "--text", "Georgia borders Armenia.", "--format", "jsonl"]
    result = subprocess.run(
        [sys.executable, "-m", "namelink", *arguments],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert result.stdout == run(*arguments).stdout != ""
    assert all(f"({step_number} of 5)" in result.stderr for step_number in range(1, 6))
    score = load_method_class("auto").score_kernel.function
    for step in (score, detect_names, resolve_mentions, find_foreign_text, make_predictions):
        assert len(list(tmp_path.glob(f"*/*.{step.__name__}_*.nbc"))) == 1


@needs_posix
@pytest.mark.parametrize("launch", LAUNCH_SNIPPETS)
def test_unguarded_script_runs_once_and_logs_every_step(launch, tmp_path):
    (script := tmp_path / "script.py").write_text(
        UNGUARDED_SCRIPT.format(launch=LAUNCH_SNIPPETS[launch])
    )
    result = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert result.stdout == "started\nArmenia\n", result.stderr
    assert [result.stderr.count(f"({step_number} of 5)") for step_number in range(1, 6)] == [1] * 5


@needs_posix
def test_interrupt_kills_subprocess_and_cancels_pending_steps(monkeypatch, tmp_path):
    executable, pid_path = tmp_path / "python", tmp_path / "pids"
    executable.write_text(f"#!/bin/sh\necho $$ >> '{pid_path}'\nexec sleep 600\n")
    executable.chmod(0o700)
    pid_path.touch()
    monkeypatch.setattr(sys, "executable", str(executable))
    monkeypatch.setattr(precompile, "can_precompile", lambda kernel: True)
    monkeypatch.setattr(precompile, "get_cpu_count", lambda: 2)
    with pytest.raises(KeyboardInterrupt), precompile.precompile_steps("auto"):
        while not pid_path.read_text():
            time.sleep(0.01)
        raise KeyboardInterrupt
    (pid,) = pid_path.read_text().split()
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)
