import math
import os
import socket
import subprocess
import sys
import time

import psutil
import pytest

from gazekit.errors import GazekitError
from gazekit.parallel import Workers
from gazekit.recording.study import Study


@pytest.mark.parametrize("jobs", [1, 2])
def test_each_task_comes_back_with_its_result(jobs):
    with Workers(jobs) as workers:
        assert dict(workers.run(math.factorial, range(6))) == {0: 1, 1: 1, 2: 2, 3: 6, 4: 24, 5: 120}
        assert [task for task, _ in workers.in_order(time.sleep, [0.2, 0, 0.01])] == [0.2, 0, 0.01]


def test_little_work_starts_no_process():
    with Workers() as workers:
        workers.expect(cpu_s=1)
        assert [result for _, result in workers.run(lambda _: os.getpid(), "ab")] == [os.getpid()] * 2


def test_a_tasks_error_arrives_as_it_was_raised(tmp_path):
    with Workers(2) as workers, pytest.raises(GazekitError, match="Unknown device 'tv'"):
        list(workers.run(Study(tmp_path).device, ["tv", "tv"]))


def test_a_dead_worker_is_an_error_and_no_hang():
    with Workers(2) as workers, pytest.raises(GazekitError, match="A worker was lost"):
        list(workers.run(os._exit, [1, 1]))


def test_a_script_needs_no_main_guard_and_its_workers_die_with_it(tmp_path):
    (tmp_path / "script.py").write_text(
        "import time\n"
        "from gazekit.parallel import Workers\n"
        "with Workers(2) as workers:\n"
        "    for seconds, _ in workers.run(time.sleep, [0, 600, 600]):\n"
        "        print('slept', seconds, flush=True)\n"
    )
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, text=True) as script:
        assert script.stdout.readline() == "slept 0\n"
        children = psutil.Process(script.pid).children(recursive=True)
        script.kill()
        assert len(children) >= 2
        assert script.communicate(timeout=60)[0] == ""  # the pipe closes only when every worker has ended


def test_a_cluster_that_does_not_answer_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(GazekitError, match=f"No Dask scheduler answers at {address}"), Workers(cluster=address):
            pass


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(GazekitError, match=r'pip install "dask\[distributed\]"'), Workers(cluster="127.0.0.1:1"):
        pass
