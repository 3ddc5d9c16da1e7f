"""Signals, a limit on file size, forks and threads, in real processes."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from commands import NETWORK, NOISY
from numpy.testing import assert_allclose

from apperceive import radar
from apperceive.bayesnet import read_network
from apperceive.signals import denoise
from apperceive.statespace import LinearGaussian
from apperceive.vision import stimuli

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX signals, limits and fork.")

# A command that is half way through its output, and then does as the argument says.
STALLING = """
import signal, sys, threading, time
from apperceive.cli import app, main
from apperceive.support.atomic import atomic_write

def wait():
    time.sleep(60)

def swallow():
    try:
        wait()
    except KeyboardInterrupt:
        wait()

def hold_a_thread():
    threading.Thread(target=wait).start()
    wait()

def be_deaf():  # As in a compiler or a kernel, the main thread sees no signal.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    wait()

@app.app.command()
def stall(how: str):
    with atomic_write("out.bin") as file:
        file.write(b"half")
        file.flush()
        print(flush=True)
        globals()[how]()

signal.signal(signal.SIGINT, signal.default_int_handler)
main()
"""


@pytest.fixture(autouse=True)
def _old_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("out.bin").write_text("old")


def stop(how, number):
    arguments = [sys.executable, "-c", STALLING, "stall", how]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        time.sleep(0.1)
        process.send_signal(number)
        err = process.communicate(timeout=30)[1]
    return process.returncode, err, Path("out.bin").read_text()


@pytest.mark.parametrize("how", ["wait", "swallow", "hold_a_thread", "be_deaf"])
def test_ctrl_c_ends_a_command_whatever_it_is_doing(how):
    assert stop(how, signal.SIGINT) == (130, b"", "old")
    assert list(Path().iterdir()) == [Path("out.bin")]


def test_a_scheduler_s_signal_ends_a_command_cleanly():
    assert stop("wait", signal.SIGTERM) == (143, b"", "old")
    assert list(Path().iterdir()) == [Path("out.bin")]


def test_a_killed_command_leaves_the_old_output():
    assert stop("wait", signal.SIGKILL) == (-signal.SIGKILL, b"", "old")


def test_a_full_disk_stops_every_writer_cleanly_and_no_compilation(tmp_path):
    Path("kernels.py").write_text(
        "from apperceive.support.jit import kernel\n@kernel\ndef twice(x): return 2 * x\n"
    )
    script = """
import resource, sys, numpy as np, pandas, scipy.io, soundfile, kernels
from apperceive.support.signal_files import SignalFile, write_signal
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
print(kernels.twice(21))
for name in sys.argv[1:]:
    try:
        write_signal(name, x := np.sin(np.arange(5000)), SignalFile(x, 50.0))
    except ValueError as error:
        print(error)
"""
    names = [f"out{suffix}" for suffix in (".npy", ".npz", ".mat", ".wav", ".csv")]
    for name in names:
        Path(name).write_text("old")
    result = subprocess.run(
        [sys.executable, "-c", script, *names], capture_output=True, text=True, check=False
    )
    answer, *messages = result.stdout.splitlines()
    assert answer == "42"
    assert [line[:9] for line in result.stderr.splitlines()] == ["Compiling"]
    assert [message.partition(":")[0] for message in messages] == [
        f"Cannot write {name}" for name in names
    ]
    assert {path.read_text() for path in tmp_path.glob("out.*")} == {"old"}
    assert not list(tmp_path.glob(".*"))


def test_the_first_use_says_once_that_it_compiles_and_the_second_says_nothing():
    Path("script.py").write_text(
        "from apperceive.support.jit import kernel\n@kernel\ndef twice(x): return 2 * x\n"
        "twice(1), twice(1.0)\n"
    )
    first, second = (
        subprocess.run([sys.executable, "script.py"], capture_output=True, check=True).stderr
        for _ in range(2)
    )
    assert (first.count(b"Compiling for this machine"), second) == (1, b"")


@pytest.fixture(params=["denoise", "smooth", "detect", "infer", "perceive"])
def work(request):
    """Return a function of one shared model, which gives another array for each argument."""
    if request.param == "denoise":
        return lambda k: denoise(np.roll(NOISY, k), frame_length=16)
    if request.param == "smooth":
        model = LinearGaussian(np.eye(1), np.eye(1), 0.1, 1.0)
        return lambda k: model.smooth(np.roll(NOISY, k)[:, None]).means
    if request.param == "detect":
        samples = radar.simulate(duration=4, n_bins=3).recording.samples
        return lambda k: radar.detect(samples[k:], prf=1000).scores
    if request.param == "infer":
        Path("net.bif").write_text(NETWORK)
        network = read_network("net.bif")
        return lambda k: network.infer({"wet": [1, k]})["rain"]["yes"]
    cortex = request.getfixturevalue("cortex")
    return lambda k: cortex.perceive(stimuli.shape(stimuli.SHAPES[k])).contours


def test_threads_get_the_answers_of_one(work):
    with ThreadPoolExecutor(4) as pool:
        for k, found in enumerate(list(pool.map(work, range(4)))):
            assert_allclose(found, work(k), atol=1e-12)


@pytest.mark.filterwarnings("ignore:.*fork.*")
def test_a_forked_child_gets_its_parent_s_answer(work):
    expected = work(1)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_allclose(work(1), expected, atol=1e-12), daemon=True
    )
    child.start()
    child.join(120)
    assert child.exitcode == 0
