"""Fixtures for the whole suite."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
import types
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings

os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # as the command line does
settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI has everything that the tests need, so a skip there hides a missing step."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """A test that is marked `alone` keeps real time with several programs, so the other workers wait for it."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        return (yield)
    folder = Path(item.config.option.basetemp).parent
    everyone = [f"gw{number}" for number in range(int(os.environ["PYTEST_XDIST_WORKER_COUNT"]))]
    with contextlib.ExitStack() as turn:
        with FileLock(folder / "gate.lock"):
            for worker in everyone if item.get_closest_marker("alone") else [os.environ["PYTEST_XDIST_WORKER"]]:
                turn.enter_context(FileLock(folder / f"{worker}.lock"))
        return (yield)


@pytest.fixture(scope="session")
def shared():
    """The real and rendered test data, which lies beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is missing")
    return folder


@pytest.fixture(scope="session")
def gazekit():
    """Runs the real command, and checks its exit code and that it shows no traceback."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "gazekit", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, **options)
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == code, result.stdout + result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def rendered(shared, tmp_path_factory):
    """One rendered person on a phone and a TV, in the `folder` import format: 60 stills, then 30 in another sitting."""
    folder = tmp_path_factory.mktemp("rendered")
    options = ["--seed", "11", "--devices", "phone,tv", "--train", "60", "--test", "30"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path_factory.getbasetemp() / "numba")}
    subprocess.run([sys.executable, shared / "rendered/render_study.py", folder, *options], check=True, env=environment)
    return folder


class Desktop:
    """A virtual X screen with a window manager, real input from xdotool, and its pixels at hand."""

    def __init__(self, name, framebuffer, size_px):
        self.name, self.size_px = name, size_px
        self._pixels = np.memmap(framebuffer, np.uint8, "r")[-4 * size_px[0] * size_px[1] :]

    def do(self, *words):
        command = ["xdotool", *map(str, words)]
        return subprocess.run(command, check=True, capture_output=True, text=True, timeout=20).stdout.strip()

    def click(self, x, y):
        self.do("mousemove", round(x), round(y), "click", 1)

    def screenshot(self):
        """BGR."""
        return self._pixels.reshape(self.size_px[1], self.size_px[0], 4)[..., :3].copy()

    def find(self, colour, least_pixels=40):
        """The middle of all that has this #rrggbb colour, or None."""
        found = np.flatnonzero(self._pixels.view("<u4") & 0xFFFFFF == int(colour[1:], 16))
        rows, columns = np.divmod(found, self.size_px[0])
        return (columns.mean(), rows.mean()) if len(found) >= least_pixels else None


@pytest.fixture
def desktop(request, tmp_path, monkeypatch, wait_for):
    """1024×640, unless parametrized indirectly. Commands and windows of the test open on it."""
    if not all(map(shutil.which, ["Xvfb", "xdotool", "openbox"])):
        pytest.skip("Xvfb, xdotool or openbox is missing")
    size_px = getattr(request, "param", (1024, 640))
    options = ["-displayfd", "1", "-noreset", "-nocursor", "-nolisten", "tcp", "-fbdir", tmp_path]
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(
            subprocess.Popen(["Xvfb", *options, "-screen", "0", "{}x{}x24".format(*size_px)], **quiet)
        )
        stack.callback(server.terminate)
        name = f":{server.stdout.readline().strip()}"
        monkeypatch.setenv("DISPLAY", name)
        for variable in ("WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "SDL_VIDEODRIVER"):
            monkeypatch.delenv(variable, raising=False)
        ready = tmp_path / "window-manager-ready"
        stack.callback(stack.enter_context(subprocess.Popen(["openbox", "--startup", f"touch {ready}"], **quiet)).kill)
        wait_for(ready.exists)
        yield Desktop(name, tmp_path / "Xvfb_screen0", size_px)


@pytest.fixture(scope="session")
def wait_for():
    """Returns a condition's first true value."""

    def wait(condition, timeout_s=40):
        deadline = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < deadline, "Waited in vain"
            time.sleep(0.01)
        return value

    return wait


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A built study of the cartoons p01 and p02: 36 circles on a laptop and a tablet each, and p01's validation on the
    laptop. Its run `small` knows only p01's laptop. Tests may add runs; to change anything else, use `own_study`."""
    import gazekit
    from gazekit.collector.simulated import simulate_session
    from gazekit.protocols.protocol import Protocol
    from gazekit.protocols.steps.circles import Circles
    from gazekit.protocols.steps.holds import Holds
    from gazekit.workflows.demo import DEVICES

    study = gazekit.Study(tmp_path_factory.mktemp("simulated") / "study")
    circles = Protocol(name="explicit", step=(Circles(targets=36),))
    for seed, (participant, device) in enumerate((p, d) for p in ("p01", "p02") for d in DEVICES):
        simulate_session(study, participant, device, DEVICES[device], circles, seed)
    holds = Protocol(name="validation", step=(Holds(targets=20, hold_s=0.4),))
    simulate_session(study, "p01", "laptop", DEVICES["laptop"], holds, 9)
    gazekit.build_dataset(study)
    gazekit.train(study, participants=["p01"], devices=["laptop"], name="small", jobs=1)
    return study


@pytest.fixture
def own_study(simulated, tmp_path):
    """A copy of `simulated`, with the run `small` alone."""
    root = shutil.copytree(simulated.root, tmp_path / "study", ignore=shutil.ignore_patterns("runs", "experiments"))
    shutil.copytree(simulated.runs / "small", root / "runs/small")
    return type(simulated)(root)


@pytest.fixture(scope="session")
def looking(simulated, tmp_path_factory):
    """A video of p01 at the laptop, at 30 frames a second: 15 frames on each point, and for None an empty room.
    The one at `steady_path` has only the first two."""
    from gazekit.collector.simulated import SimulatedParticipant
    from gazekit.video.encoder import Encoder

    points_px = [(300, 250), (1600, 800), None, (960, 540)]
    participant = SimulatedParticipant("p01", simulated.device("laptop"), seed=5)
    folder = tmp_path_factory.mktemp("looking")
    for name, points in (("looking", points_px), ("steady", points_px[:2])):
        with contextlib.closing(Encoder(folder / f"{name}.mp4", (640, 480), 18)) as encoder:
            for number in range(15 * len(points)):
                point_px, time_ns = points[number // 15], number * 33_333_000
                frame = participant.frame(point_px, time_ns) if point_px else np.full((480, 640, 3), 90, np.uint8)
                encoder.write(frame, time_ns)
    return types.SimpleNamespace(path=folder / "looking.mp4", steady_path=folder / "steady.mp4", points_px=points_px)


@pytest.fixture(scope="session")
def unshare():
    """Starts a command in namespaces of its own: with a tiny disk, or a network that reaches nothing."""
    command = ["unshare", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*command, "--mount", "--net", "true"]).returncode:
        pytest.skip("Namespaces can't be made here")
    return command
