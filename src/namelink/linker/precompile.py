"""Parallel precompilation: subprocesses compile the linking steps while this process indexes.

Numba compiles under a global lock, so threads alone would not help. Each subprocess compiles one
step for empty indexes, and shares the result through the kernel cache. `multiprocessing` is
unsuitable: it re-imports the user's script, and a daemonic process cannot use it.
"""

import itertools
import logging
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from namelink.jit.kernels import announce_compilation, can_precompile
from namelink.kb.layout import Entities, Names, Words
from namelink.linker.fusion import list_step_compilers
from namelink.linker.steps import StepTables
from namelink.mentions.lexicon import Lexicon
from namelink.mentions.model import CrfWeights, RecogniserModel
from namelink.mentions.recogniser import RecogniserTables
from namelink.parallel import get_cpu_count
from namelink.ranking.method import ScoreKernel
from namelink.ranking.registry import load_method_class
from namelink.text.alphabet import Alphabet

_STEP_LABELS = {
    "score": "ranking",
    "resolve": "coreference",
    "detect": "mention detection",
    "identify": "language identification",
    "predict": "prediction",
}
_POLL_INTERVAL_SECONDS = 0.02

log = logging.getLogger("namelink")


def create_empty_tables(score_kernel: ScoreKernel) -> StepTables:
    recogniser = RecogniserTables(
        Alphabet(), Words(), Names(), RecogniserModel(Lexicon(), CrfWeights(), 0)
    )
    return StepTables(recogniser, score_kernel.create_empty_tables(), Entities())


@contextmanager
def precompile_steps(method_name: str) -> Iterator[None]:
    """Compile the steps while the block runs, and afterwards the remaining ones in this process."""
    score_kernel = load_method_class(method_name).score_kernel
    has_interpreter = bool(sys.executable) and not getattr(sys, "frozen", False)
    if not (
        score_kernel
        and can_precompile(score_kernel.function)
        and has_interpreter
        and get_cpu_count() > 1
    ):
        yield
        return
    announce_compilation()
    stop_event, step_numbers = threading.Event(), itertools.count(1)

    def log_progress(step: str) -> None:
        label = _STEP_LABELS[step]
        log.info("Compiled %s (%d of %d).", label, next(step_numbers), len(_STEP_LABELS))

    def run_job(step: str) -> bool:
        if has_succeeded := _compile_in_subprocess(method_name, step, stop_event):
            log_progress(step)
        return has_succeeded

    pool = ThreadPoolExecutor(get_cpu_count() - 1)
    futures: dict[str, Future[bool]] = {}
    try:
        with suppress(RuntimeError):  # no thread can start, or the main thread has exited
            for step in _STEP_LABELS:
                futures[step] = pool.submit(run_job, step)
        yield
        for step in _STEP_LABELS:
            if step not in futures or futures[step].cancel():
                _compile_step(method_name, step)
                log_progress(step)
        for step, future in futures.items():
            if not (future.cancelled() or future.result()):
                _compile_step(method_name, step)
                log_progress(step)
    finally:
        stop_event.set()
        pool.shutdown(cancel_futures=True)


def _compile_in_subprocess(method_name: str, step: str, stop_event: threading.Event) -> bool:
    """Return whether the subprocess succeeded. It is killed once `stop_event` is set."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-P", "-m", __name__, method_name, step]
    devnull = subprocess.DEVNULL
    try:
        process = subprocess.Popen(
            command, stdin=devnull, stdout=devnull, stderr=devnull, env=environment
        )
    except OSError:
        return False
    while process.poll() is None:
        if stop_event.wait(_POLL_INTERVAL_SECONDS):
            process.kill()
            process.wait()
    return process.returncode == 0


def _compile_step(method_name: str, step: str) -> None:
    score_kernel = load_method_class(method_name).score_kernel
    assert score_kernel
    list_step_compilers(score_kernel.function, create_empty_tables(score_kernel))[step]()


if __name__ == "__main__":
    _compile_step(*sys.argv[1:])
    os._exit(0)  # skips the slow teardown of the compiler's objects
