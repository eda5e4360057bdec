import multiprocessing
import os
import signal
import socket
import subprocess
import sys

import pytest
from pandas.testing import assert_frame_equal

from pipeline.errors import StreamtagError
from pipeline.experiment import workers
from pipeline.experiment.results import Results

TEXT = "data: {path: all.conll}\nlearners: [crf, hmm]\nseeds: [0, 1]\nstream: {steps: 3}\nkeep_models: true"


def test_local_processes_give_the_serial_scores_even_after_one_dies(project):
    finished = []

    def kill_a_worker(step):
        finished.append(step)
        if len(finished) == 12:
            multiprocessing.active_children()[0].kill()

    with pytest.raises(StreamtagError, match="a worker process died"):
        project.run(TEXT, jobs=2, on_finish=kill_a_worker)
    assert not multiprocessing.active_children()
    assert set(Results(project.folder / "out").table().workers) == {2}
    assert_frame_equal(project.scores(TEXT), project.scores(TEXT, out="serial"))


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler, and two worker processes by name, each in an empty folder of its own."""
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address]
        command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0", "--no-nanny"]
        processes = {
            name: subprocess.Popen([*command, "--nthreads=2", f"--name={name}"], cwd=tmp_path_factory.mktemp(name))
            for name in ("a", "b")
        }
        try:
            cluster.wait_for_workers(2, timeout=300)
            yield cluster.scheduler, processes
        finally:
            for process in processes.values():
                process.kill()
                process.wait()


def test_a_cluster_gives_the_serial_scores_though_a_busy_worker_is_killed(project, cluster):
    scheduler, processes = cluster
    finished, killed = [], []

    def kill_a_busy_worker(step):
        finished.append(step)
        busy = [worker.name for worker in list(scheduler.workers.values()) if worker.processing]
        if len(finished) >= 3 and busy and not killed:
            killed.append(busy[0])
            processes[busy[0]].kill()

    scores = project.scores(TEXT, scheduler=scheduler.address, on_finish=kill_a_busy_worker)
    assert killed
    assert_frame_equal(scores, project.scores(TEXT, out="serial"))
    assert Results(project.folder / "out").table().workers.max() == 2
    assert len(list((project.folder / "out" / "models").iterdir())) == 8


def test_a_missing_scheduler_is_one_line_and_writes_nothing(project, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(StreamtagError, match="no Dask scheduler answers"):
            project.run(TEXT, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert not (project.folder / "out").exists()


def test_a_process_that_dies_while_sending_is_noticed_and_errors_come_back():
    half_a_message = (
        "import gc, os, multiprocessing.connection as c\n"
        "(pipe,) = [o for o in gc.get_objects() if type(o) is c.Connection]\n"
        "os.write(pipe.fileno(), (1000).to_bytes(4) + b'half')\n"
        "os._exit(1)"
    )
    with workers.start_workers(jobs=2) as started:
        with pytest.raises(ZeroDivisionError):
            started.executor.submit(divmod, 1, 0).result(timeout=300)
        with pytest.raises(StreamtagError, match="a worker process died"):
            started.executor.submit(exec, half_a_message, {}).result(timeout=300)


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_busy_processes_end_quietly_when_their_parent_is_killed_or_interrupted(send, number):
    script = (
        "import contextlib, signal\n"
        "from pipeline.experiment.workers import start_workers\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "work = 'import os, time; os.write(1, b\".\"); time.sleep(120)'\n"
        "with contextlib.suppress(KeyboardInterrupt), start_workers(jobs=2) as started:\n"
        "    futures = [started.executor.submit(exec, work, {}) for _ in range(2)]\n"
        "    futures[0].result()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], start_new_session=True, **pipes) as parent:
        assert parent.stdout.read(2) == b".."
        send(parent.pid, number)
        assert parent.communicate(timeout=60) == (b"", b"")  # the pipes end only when the workers have too
