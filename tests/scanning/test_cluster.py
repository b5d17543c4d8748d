"""A real Dask scheduler on loopback, with two worker processes."""

import os
import shutil

import psutil
import pytest

import fieldsense
from fieldsense.errors import UnavailableError
from fieldsense.parallel import Pool
from tests.recordings import GULL, WREN, write

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=50,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
    ):
        yield cluster


def test_a_scan_that_loses_a_worker_midway_gives_the_same_files(cluster, listener, card, tmp_path):
    for number in range(20):
        shutil.copy(card / "north/a.wav", card / f"{number}.wav")
    (card / "empty.wav").touch()
    (card / "text.wav").write_text("no sound")
    killed = []

    def kill_one(stage, done, total):
        if done >= 4 and not killed:
            killed.append(psutil.Process(cluster.workers[0].pid))
            killed[0].kill()

    there = fieldsense.scan(
        listener, card, out=tmp_path / "there.csv", scheduler=cluster.scheduler_address, progress=kill_one
    )
    assert killed
    assert there == fieldsense.scan(listener, card, out=tmp_path / "here.csv")
    assert (there["scanned"], len(there["failed"])) == (23, 2)
    assert (tmp_path / "there.csv").read_bytes() == (tmp_path / "here.csv").read_bytes()
    one = card / "0.wav"
    assert fieldsense.scan(listener, one, scheduler=cluster.scheduler_address) == fieldsense.scan(
        listener, one
    )


def test_training_on_the_cluster_gives_the_same_model(cluster, tmp_path):
    for seed in range(3):
        write(tmp_path / f"{seed}.wav", 40, [(0, 10, WREN), (30, 40, GULL)], seed)
        (tmp_path / f"{seed}.txt").write_text("0\t10\twren\n30\t40\tgull\n")
    options = {"recipe": "paper", "features": "mfcc-statistics", "tuner": "grid"}
    there = fieldsense.train("birdsong", tmp_path, scheduler=cluster.scheduler_address, **options)
    # Or the second run would read the workers' features.
    shutil.rmtree(os.environ["FIELDSENSE_FEATURE_CACHE"])
    assert there.version == fieldsense.train("birdsong", tmp_path, **options).version


def test_work_runs_there_and_work_that_kills_every_worker_is_an_error(cluster):
    pool = Pool(scheduler=cluster.scheduler_address)
    assert os.getpid() not in pool.run(lambda _: os.getpid(), [0])
    with pytest.raises(UnavailableError, match="could not finish"):
        list(pool.run(os._exit, [1]))
