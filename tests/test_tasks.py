"""Tasks give the same results wherever they run, and a run resumes."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import apperceive
from apperceive.support import tasks, tasks_store
from apperceive.support.tasks import Failure, Runner, Task
from apperceive.support.tasks_store import Store

ON_PATH = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), *sys.path])}


def draw(rng, log=None, gate=None):
    """Note which process began the task, wait until `gate` exists, and draw."""
    if log:
        with log.open("a") as file:
            print(os.getpid(), file=file)
    while gate and not gate.exists():
        time.sleep(0.02)
    return rng.normal(size=3).tolist()


def draws(count, seed=0, **arguments):
    return [Task(f"draw {number}", draw, arguments, seed) for number in range(count)]


def held_after(count, folder):
    """Eight draws, of which all but the first `count` wait for the gate."""
    free, held = (draws(8, log=folder / "log", gate=gate) for gate in (None, folder / "gate"))
    return free[:count] + held[count:]


def begun(folder):
    log = folder / "log"
    return log.read_text().split() if log.exists() else []


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def copy_text(source, target=None):
    if target:
        target.write_text(source.read_text())
    return source.read_text()


def add_up(values, count):
    return values[:count].sum()


def misbehave(how):
    if how == "crash":
        os._exit(1)
    return {"refuse": lambda: float("no"), "bug": lambda: 1 / 0}[how]()


def test_seeds_belong_to_tasks_and_not_to_workers_or_order():
    alone = Runner(1).run(draws(6))
    assert len(np.unique(alone)) == 18
    assert Runner(2, processes=False).run(draws(6)[::-1]) == alone[::-1]
    assert Runner(1).run(draws(6)[4:]) == alone[4:]
    assert not np.isin(Runner(1).run(draws(6, seed=1)), alone).any()


def test_equal_tasks_run_once(tmp_path):
    first, again = Runner(1).run(draws(1, log=tmp_path / "log") + draws(1, log=tmp_path / "log"))
    assert first == again
    assert len(begun(tmp_path)) == 1


def test_tasks_that_raise_or_kill_their_process_lose_no_others(tmp_path):
    bad = [Task(how, misbehave, {"how": how}) for how in ("refuse", "bug", "crash")]
    runner = Runner(store=Store(tmp_path))
    runner.n_cores = 2
    results = runner.run([*draws(6)[:2], *bad, *draws(6)[2:]])
    assert results[:2] + results[5:] == Runner(1).run(draws(6))
    refused, bug, crash = results[2:5]
    assert refused == Failure("refuse", "could not convert string to float: 'no'")
    assert bug.message.startswith("ZeroDivisionError in test_tasks.py")
    assert "worker died" in crash.message
    assert len(runner.failures) == 3
    assert len(list(tmp_path.glob("*.task"))) == 6, "A failure must be tried again."


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_resumes_where_it_stopped(tmp_path, how):
    script = (
        "import sys, signal, test_tasks as t; folder = t.Path(sys.argv[1]);"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "t.Runner(1, store=t.Store(folder / 'store')).run(t.held_after(5, folder))"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, env=ON_PATH, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: len(begun(tmp_path)) == 6 or process.poll() is not None)
        finally:
            process.send_signal(how)
    (tmp_path / "gate").touch()
    runner = Runner(1, store=Store(tmp_path / "store"))
    assert runner.run(held_after(5, tmp_path)) == Runner(1).run(draws(8))
    assert (runner.n_resumed, runner.n_run, len(begun(tmp_path))) == (5, 3, 9)


def test_a_result_is_reused_only_while_its_files_are_unchanged(tmp_path):
    source, target = tmp_path / "source", tmp_path / "target"
    arguments = {"source": source, "target": target}

    def run(**options):
        runner = Runner(1, store=Store(tmp_path / "store", **options))
        task = Task("copy", copy_text, arguments, reads=[source], writes=[target])
        return runner.run([task])[0], runner.n_resumed

    source.write_text("old")
    assert [run(), run(), run(reuse=False)] == [("old", 0), ("old", 1), ("old", 0)]
    time.sleep(0.02)
    before = source.stat()
    source.write_text("new")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run() == ("new", 0)
    target.unlink()
    assert run() == ("new", 0)
    for file in (tmp_path / "store").iterdir():
        file.write_bytes(file.read_bytes()[:-9])
    assert [run(), run()] == [("new", 0), ("new", 1)]


def test_a_result_is_not_reused_for_other_arguments_or_other_code(tmp_path, monkeypatch):
    def resumed(tasks):
        runner = Runner(1, store=Store(tmp_path / "store"))
        runner.run(tasks)
        return runner.n_resumed

    assert [resumed(draws(2)), resumed(draws(2))] == [0, 2]
    assert resumed(draws(2, seed=1)) == resumed(draws(2, gate=tmp_path)) == 0

    package = tmp_path / "apperceive"
    shutil.copytree(
        Path(apperceive.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(tasks_store, "__file__", str(package / "support" / "tasks_store.py"))
    for name in ("code_version", "_environment"):
        monkeypatch.setattr(tasks_store, name, getattr(tasks_store, name).__wrapped__)
    resumed(draws(2))
    assert resumed(draws(2)) == 2
    with (package / "radar" / "bayes.py").open("a") as file:
        file.write("# An edit far from the task.\n")
    assert resumed(draws(2)) == 0


def test_the_store_is_private_and_does_not_grow_for_ever(tmp_path, monkeypatch):
    monkeypatch.setenv("APPERCEIVE_CACHE", str(tmp_path))
    Runner(1, store=Store()).run(draws(2))
    stale, recent = (tmp_path / "tasks").iterdir()
    assert (tmp_path / "tasks").stat().st_mode & 0o077 == 0
    os.utime(stale, (0, 0))
    store = Store()
    Runner(1, store=store).run(draws(3, seed=1))
    store.forget()
    assert list(store.folder.iterdir()) == [recent]


def test_work_goes_on_when_nothing_can_be_kept(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="cannot be resumed") as caught:
        results = Runner(1, store=Store(tmp_path / "file" / "store")).run(draws(3))
    assert (results, len(caught)) == (Runner(1).run(draws(3)), 1)


@contextmanager
def cluster(folder, n_workers):
    """Start a scheduler and worker processes on loopback, and yield its address and them."""
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **local) as scheduler:
        address = scheduler.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        command += ["--nthreads=1", f"--local-directory={folder}"]
        workers = [
            subprocess.Popen(command, env=ON_PATH, stderr=subprocess.DEVNULL)
            for _ in range(n_workers)
        ]
        try:
            wait_until(lambda: len(scheduler.scheduler.workers) == n_workers)
            yield scheduler, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_results_of_a_local_run(tmp_path, monkeypatch):
    with (
        cluster(tmp_path, 2) as (scheduler, (victim, survivor)),
        Runner(scheduler=scheduler.scheduler_address) as runner,
        ThreadPoolExecutor(1) as background,
    ):
        run = background.submit(runner.run, draws(8, log=tmp_path / "log", gate=tmp_path / "gate"))
        try:
            wait_until(lambda: len(set(begun(tmp_path))) == 2 or run.done())
            victim.kill()
            victim.wait()
        finally:
            (tmp_path / "gate").touch()
        assert run.result() == Runner(1).run(draws(8))
        assert sorted(begun(tmp_path)) == sorted([str(victim.pid)] + 8 * [str(survivor.pid)])

        runner.run(draws(2, log=tmp_path / "log"))
        assert begun(tmp_path)[9:] == 2 * [str(survivor.pid)], "One worker must still do the work."

        large = np.arange(10**5)
        sums = [Task(f"sum {n}", add_up, {"values": large, "count": n}) for n in (3, 5)]
        assert runner.run(sums) == [3, 10]

        with monkeypatch.context() as patch:
            patch.setattr(tasks, "code_version", lambda: "another")
            assert "another version" in runner.run(draws(1))[0].message

        scheduler.scheduler.allowed_failures = 0
        assert "worker died" in runner.run([Task("crash", misbehave, {"how": "crash"})])[0].message


def test_a_bad_address_is_one_clear_error():
    pytest.importorskip("distributed")
    with pytest.raises(ValueError, match="Cannot reach a Dask scheduler"), Runner(scheduler=" "):
        pass
