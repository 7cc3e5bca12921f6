"""Shared test support: small scenes, running the program under resource limits, and the fault-injection driver."""

import json
import math
import os
import resource
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("CUESTA", ROOT / "target/debug/cuesta")).resolve()

VOXEL_SCENE = """version = 1
camera = { eye = [0, 6, 40], target = [0, 0, 0] }
types = [{ name = "grass", side = "rock", masks = [{}] }]
[voxels]
hills = [{ noise = { wavelength = 60, octaves = 2 }, amplitude = 4 }]
view_distance = 100
memory_mib = 16
"""
MAP_ARGUMENTS = "map.r32 --raw-size 65x65 --spacing 10 --height-range 0,1"
BENCH_OPTIONS = "--size 88x50 --warmup 1 --frames 2"
# Together these cover every pass, cheapest first.
COVERAGE_COMMANDS = [
    f"bench exhibit {BENCH_OPTIONS} --animate --lights 40",
    "render exhibit --size 64x36 --msaa 1 --no-taa --view bounds -o out.png",
    f"bench {MAP_ARGUMENTS} {BENCH_OPTIONS} --animate --water 20 --speed 3000",
    f"bench world.toml {BENCH_OPTIONS} --animate --speed 1000",
    f"render {MAP_ARGUMENTS} --size 64x36 --scale 1.5 --style map -o out.exr",
    "export world.toml --region -20,-20,-20,150,20,150 -o out.glb",
    f"export {MAP_ARGUMENTS} -o out.glb",
    "view exhibit --size 160x100",
]


@dataclass
class ProcessResult:
    status: int
    stderr: str

    def is_rejected_with(self, *causes: str) -> bool:
        """Whether the exit status is 1 and stderr contains one of `causes`."""
        return self.status == 1 and any(cause in self.stderr for cause in causes)

    def __str__(self) -> str:
        return f"status {self.status}: {' '.join(self.stderr.split())[:500]}"


@dataclass
class TestRun:
    """A temporary directory that holds `map.r32` and `world.toml`, and the number of failed checks."""

    directory: Path
    program: list[str] = field(default_factory=lambda: [str(PROGRAM)])
    failure_count: int = 0

    def write_map(self, name: str, side: int) -> None:
        heights = [40 + 30 * math.sin(x / 7) * math.cos(y / 11 + x / 23) for y in range(side) for x in range(side)]
        (self.directory / name).write_bytes(struct.pack(f"<{side * side}f", *heights))

    def start(
        self, arguments: str, env: Mapping[str, str] = {}, limits: Mapping[int, int] = {}, output: str = os.devnull
    ) -> "subprocess.Popen[bytes]":
        def set_limits() -> None:
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # A write past RLIMIT_FSIZE fails, as on a full disk.
            for kind, limit in {resource.RLIMIT_CORE: 0, **limits}.items():
                resource.setrlimit(kind, (limit, limit))

        env = {**os.environ, "CUESTA_CACHE": str(self.directory / "cache"), "WAYLAND_DISPLAY": "", **env}
        with open(output, "wb") as out:
            command = [*self.program, *arguments.split()]
            return subprocess.Popen(
                command, cwd=self.directory, env=env, stdout=out, stderr=subprocess.PIPE, preexec_fn=set_limits
            )

    def run(
        self, arguments: str, env: Mapping[str, str] = {}, limits: Mapping[int, int] = {}, output: str = os.devnull
    ) -> ProcessResult:
        """Runs the program to its end. The viewer is closed once it has shown its scene at two sizes."""
        with ExitStack() as stack:
            if is_viewer := arguments.startswith("view "):
                env = {**env, "DISPLAY": stack.enter_context(start_xvfb())}
            process = stack.enter_context(self.start(arguments, env, limits, output))
            stack.callback(process.kill)
            if is_viewer:
                drive_viewer(process, env["DISPLAY"])
            stderr = process.communicate(timeout=900)[1]
            return ProcessResult(process.returncode, stderr.decode(errors="replace"))

    def check(self, condition: bool, description: str, evidence: object = "") -> None:
        if not condition:
            self.failure_count += 1
            print(f"FAILED: {description}: {evidence}", flush=True)

    def build_fault_driver(self) -> dict[str, str]:
        """Builds driver.c as a wrapper of lavapipe, and returns the variables that choose it."""
        library, manifest = self.directory / "driver.so", self.directory / "driver.json"
        subprocess.run(
            ["cc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, ROOT / "tools/trials/driver.c"], check=True
        )
        lavapipe_manifest = json.loads(find_lavapipe_manifest().read_text())
        manifest.write_text(
            json.dumps({**lavapipe_manifest, "ICD": {**lavapipe_manifest["ICD"], "library_path": str(library)}})
        )
        log = str(self.directory / "faults.log")
        return {
            "VK_DRIVER_FILES": str(manifest),
            "TRIAL_DRIVER": lavapipe_manifest["ICD"]["library_path"],
            "TRIAL_LOG": log,
        }


@contextmanager
def start_test_run() -> Iterator[TestRun]:
    """Exits with status 1 if a check has failed."""
    with tempfile.TemporaryDirectory() as name:
        test_run = TestRun(Path(name))
        test_run.write_map("map.r32", 65)
        (test_run.directory / "world.toml").write_text(VOXEL_SCENE)
        yield test_run
    sys.exit(f"{test_run.failure_count} checks failed" if test_run.failure_count else 0)


@contextmanager
def start_xvfb(depth: int = 24, options: str = "") -> Iterator[str]:
    """A private X server with `depth` bits per pixel."""
    command = f"Xvfb -displayfd 1 -screen 0 400x300x{depth} -nolisten tcp -noreset {options}".split()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()


def drive_viewer(viewer: "subprocess.Popen[bytes]", display: str) -> None:
    def run_xdotool(arguments: str) -> bool:
        env = {**os.environ, "DISPLAY": display}
        return (
            subprocess.run(["xdotool", *arguments.split()], env=env, capture_output=True, check=False).returncode == 0
        )

    # The title changes only after a frame, so each step follows one. A fault can undo a step, which is repeated.
    steps = {"height.0.9": "key plus", "height.1.0": "windowsize 200 120 key plus", "height.1.[1-9]": "key Escape"}
    deadline = time.monotonic() + 300
    while viewer.poll() is None:
        assert time.monotonic() < deadline, "the window never showed the last step"
        any(run_xdotool(f"search --name {title} windowfocus {action}") for title, action in steps.items())
        time.sleep(0.2)


def find_lavapipe_manifest(prefix: Path = Path("/usr")) -> Path:
    return next((prefix / "share/vulkan/icd.d").glob("lvp_icd*.json"))


def get_conda_environment(prefix: Path, *, driver: bool = True) -> dict[str, str]:
    """The variables that choose the validation layer, and lavapipe, of a conda-forge environment."""
    env = {
        "VK_LAYER_PATH": str(prefix / "share/vulkan/explicit_layer.d"),
        "LD_LIBRARY_PATH": str(prefix / "lib"),  # Without it, the system's layer is loaded silently.
        "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC": "1",
    }
    return {**env, "VK_DRIVER_FILES": str(find_lavapipe_manifest(prefix))} if driver else env
