"""Input past a limit is refused from its header, by a process that could not have held it."""

import io
import json
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import h5py
import pytest
from commands import save_shape
from numpy.lib import format as npy

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Needs Linux's limit on memory.")

# One process runs all the commands, with 400 MB to spare once it has imported the package.
CAPPED = """
import json, resource, sys, time
import h5py, pandas, sigmf, soundfile, apperceive.bayesnet
from commands import run
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 400_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
def timed(command):
    start = time.process_time()
    return *run(*command.split()), time.process_time() - start
print(json.dumps({command: timed(command) for command in sys.argv[1:]}))
"""
SIGNALS = ["long.npy", "long.npz", "long.mat", "packed.mat", "long.csv", "wide.csv", "wide.npy"]
COMMANDS = {
    **{f"signal denoise {name} out.npy": "the limit is" for name in [*SIGNALS, "long.wav"]},
    **{f"radar detect {name} --prf 1000": "the limit is" for name in SIGNALS},
    "radar detect long.sigmf-meta": "the limit is",
    "radar detect packed.zip": "the limit is",
    "radar simulate out.npz --duration 1e6": "A scene must have",
    "vision see large.png": "more than 50,000,000 pixels",
    "vision see large.bmp": "more than 50,000,000 pixels",
    "vision imagine cat --frame 100000": "at most 50,000,000 pixels",
    "network infer dense.bif": "50,000,000",
    "network infer long.bif": "200,000,000",
}


def hollow(path, head, n_bytes):
    """Write a file that takes no room on the disk."""
    with path.open("wb") as file:
        file.write(head)
        file.truncate(len(head) + n_bytes)


def npy_header(shape):
    header = io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<c8", "fortran_order": False, "shape": shape})
    return header.getvalue()


def write_arrays(folder):
    hollow(folder / "long.npy", npy_header((3 * 10**8,)), 24 * 10**8)
    hollow(folder / "wide.npy", npy_header((11_000, 11_000)), 8 * 11_000**2)
    with zipfile.ZipFile(folder / "long.npz", "w") as archive:
        archive.writestr("x.npy", npy_header((10**10,)))
    with zipfile.ZipFile(folder / "packed.zip", "w") as archive:
        archive.writestr("x.npy", npy_header((10**10,)))
    with h5py.File(folder / "long.mat", "w", userblock_size=512) as file:
        file.create_dataset("x", (1, 10**10), "f8", chunks=True).attrs["MATLAB_class"] = b"double"
    with (folder / "long.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    matrix = struct.pack("<12I", 14, 4 * 10**9, 6, 8, 6, 0, 5, 8, 5 * 10**8, 1, 0x10001, ord("x"))
    packed = zlib.compress(matrix + bytes(10**4))
    head = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM" + struct.pack("<II", 15, len(packed))
    (folder / "packed.mat").write_bytes(head + packed)


def write_recordings(folder):
    hollow(folder / "long.csv", b"I,Q\n1.5,2.5\n", 2**31)
    (folder / "wide.csv").write_text(("0.5," * 10_001 + "0.5\n") * 3 + "0.5\n")
    size = 10**9
    form = struct.pack("<IHHIIHH", 16, 1, 1, 8000, 16000, 2, 16)
    head = b"RIFF%bWAVEfmt %bdata%b" % (struct.pack("<I", size + 36), form, struct.pack("<I", size))
    hollow(folder / "long.wav", head, size)
    hollow(folder / "long.sigmf-data", b"", 24 * 10**8)
    facts = {"core:datatype": "cf32_le", "core:version": "1.0.0", "core:sample_rate": 1000}
    meta = {"global": facts, "captures": [], "annotations": []}
    (folder / "long.sigmf-meta").write_text(json.dumps(meta))


def write_images(folder):
    save_shape(folder / "large.png", "disc")
    png = bytearray((folder / "large.png").read_bytes())
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (folder / "large.png").write_bytes(png)
    save_shape(folder / "large.bmp", "disc")
    bmp = bytearray((folder / "large.bmp").read_bytes())
    bmp[18:26] = struct.pack("<II", 10**5, 10**5)
    (folder / "large.bmp").write_bytes(bmp)


def write_networks(folder):
    names = [f"v{k}" for k in range(40)]
    text = "".join(f"variable {name} {{ type discrete [ 2 ] {{ a, b }}; }}\n" for name in names)
    text += "".join(f"probability ( {name} ) {{ table 0.5, 0.5; }}\n" for name in names[1:])
    text += f"probability ( v0 | {', '.join(names[1:])} ) {{ default 0.5, 0.5; }}"
    (folder / "dense.bif").write_text(text)
    hollow(folder / "long.bif", b"", 2**31)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for write in (write_arrays, write_recordings, write_images, write_networks):
        write(folder)
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{CAPPED}"
    arguments = [sys.executable, "-c", script, *COMMANDS]
    result = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize(("command", "message"), COMMANDS.items())
def test_the_refusal_is_quick_and_names_the_limit(outcomes, command, message):
    status, _, err, seconds = outcomes[command]
    assert (status, message in err) == (2, True), err
    assert seconds < 3
