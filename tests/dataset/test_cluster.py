"""A real scheduler and real worker processes, on loopback."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
from distributed import Client, LocalCluster

from gazekit.dataset.reader import Dataset
from gazekit.recording.importing.recordings import import_recordings


def local_cluster(workers, threads=1):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    return LocalCluster(n_workers=workers, threads_per_worker=threads, **options)


def test_the_rows_equal_a_local_builds_although_a_worker_is_killed(gazekit, built_study, rendered, study):
    import_recordings(study, rendered)
    with local_cluster(2, threads=2) as cluster, Client(cluster) as client, ThreadPoolExecutor() as thread:
        process_ids = client.run(os.getpid)
        build = thread.submit(gazekit, "build-dataset", "--study", study.root, "--cluster", cluster.scheduler_address)
        while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
            assert not build.done(), build.result()
            time.sleep(0.02)
        psutil.Process(process_ids[busy[0]]).kill()
        build.result()
    assert Dataset.open(study).table().equals(Dataset.open(built_study).table())


def test_a_cluster_without_workers_is_named(gazekit, built_study):
    with local_cluster(0) as cluster:
        result = gazekit("build-dataset", "--study", built_study.root, "--cluster", cluster.scheduler_address, code=1)
    assert "has no workers. Run: dask worker" in result.stderr


def test_training_an_experiment_and_an_export_on_a_cluster_give_what_they_give_here(gazekit, own_study, tmp_path):
    train = ["train", "--devices", "tablet", "--epochs", 2, "--holdout", "none", "--study", own_study.root]
    experiment = ["experiment", "k-fold", "--model", "linear", "--study", own_study.root]
    export = ["export", "small", "--participant", "p01", "--study", own_study.root, "--out"]
    with local_cluster(2) as cluster:
        gazekit(*export, tmp_path / "there", "--cluster", cluster.scheduler_address)
        gazekit(*train, "--name", "there", "--cluster", cluster.scheduler_address)
        there = gazekit(*experiment, "--cluster", cluster.scheduler_address).stdout
    gazekit(*export, tmp_path / "here", "--jobs", 1)
    assert (tmp_path / "here/gaze.csv").read_bytes() == (tmp_path / "there/gaze.csv").read_bytes()
    gazekit(*train, "--name", "here", "--jobs", 1)
    shutil.rmtree(own_study.root / "experiments")
    assert gazekit(*experiment, "--jobs", 1).stdout == there
    for file in ("fit-0.safetensors", "fit-1.safetensors"):
        assert (own_study.runs / "there" / file).read_bytes() == (own_study.runs / "here" / file).read_bytes()
