"""Finding and reserving GPUs, against a stand-in for NVIDIA's library."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.project import wait_for
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets import gpus, nvml

IDLE, LOADED, FULL = {}, {"load": 95}, {"memory": 60}
NOBODY = 65534

SHOW_GPUS = """
import os, time
print("sees", os.environ["CUDA_VISIBLE_DEVICES"] + ".", flush=True)
time.sleep(600)
"""


def reserved(count, **settings):
    with gpus.reserve(Settings(**settings), count) as reservation:
        return list(reservation.devices)


@pytest.mark.parametrize(
    ("settings", "jobs", "each", "spare"),
    [
        ({}, 1, 1, 3),
        ({}, 4, 1, 0),
        ({"parallel": 3}, 1, 3, 1),
        ({"parallel": 2, "gpus_per_trial": 2}, 1, 4, 0),
        ({"parallel": 8, "gpus_per_trial": 0.25}, 1, 2, 2),
        ({"parallel": 10, "gpus_per_trial": 0.3}, 1, 4, 0),
        ({"num_gpus": 2}, 2, 2, 0),
    ],
)
def test_a_job_gets_what_its_trials_need_and_hears_of_the_rest(install_gpus, settings, jobs, each, spare):
    uuids = install_gpus(IDLE, LOADED, IDLE, IDLE, FULL, IDLE)
    count, notes = gpus.available(Settings(**settings), jobs, dry_run=False)
    assert (count, [note.split()[0] for note in notes]) == (each, [str(spare)] if spare else [])
    assert not any(os.path.exists(gpus.lock_file(uuid)) for uuid in uuids)


def test_busy_gpus_are_passed_over_unless_the_limits_allow_them(install_gpus):
    uuids = install_gpus(LOADED, FULL, "GpuIsLost", {"load": "NotSupported", "memory": "NotSupported"})
    assert reserved(1) == [uuids[3]]
    assert reserved(2, max_load=1) == [uuids[0], uuids[3]]
    assert reserved(2, max_memory=0.6) == [uuids[1], uuids[3]]


def test_all_gpus_busy_is_refused_with_the_reasons_and_only_noted_in_a_dry_run(install_gpus):
    install_gpus(LOADED, IDLE)
    with gpus.reserve(Settings(), 1):
        with pytest.raises(Refusal, match=r"All GPUs are busy: GPU 0 has 95% load.*GPU 1 is held by another"):
            gpus.available(Settings(), 1, dry_run=False)
        assert "All GPUs are busy" in gpus.available(Settings(), 1, dry_run=True)[1][0]
        assert gpus.available(Settings(num_gpus=0), 1, dry_run=False) == (0, ())
    with pytest.raises(Refusal, match="3 GPUs are needed, but only 2 GPUs are visible"):
        gpus.available(Settings(), 3, dry_run=False)


@pytest.mark.parametrize("driver", ["[]", '"LibraryNotFound"', '"DriverNotLoaded"'])
def test_with_no_gpu_trials_run_on_the_cpu_unless_gpus_were_asked_for(install_gpus, monkeypatch, driver):
    monkeypatch.setenv("STAND_IN_GPUS", driver)
    count, (note,) = gpus.available(Settings(parallel=4), 2, dry_run=False)
    assert count == 0
    assert "CPU" in note
    with pytest.raises(Refusal, match="none was found"):
        gpus.available(Settings(num_gpus=1), 1, dry_run=False)


def test_a_broken_driver_does_not_move_a_sweep_to_the_cpu(install_gpus, monkeypatch):
    monkeypatch.setenv("STAND_IN_GPUS", '"LibRmVersionMismatch"')
    with pytest.raises(Refusal, match="driver does not answer"):
        gpus.available(Settings(), 1, dry_run=False)


def test_only_visible_gpus_count_read_as_cuda_reads_them(install_gpus, monkeypatch):
    uuids = install_gpus(IDLE, IDLE, IDLE, IDLE)
    for visible, indexes in {"3, 1": [3, 1], f"{uuids[2][:12]},0,": [2, 0], "1,-1,2": [1], "": []}.items():
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        assert reserved(len(indexes)) == [uuids[index] for index in indexes]
        with pytest.raises(Refusal):
            gpus.available(Settings(num_gpus=len(indexes) + 1), 1, dry_run=False)


def test_each_mig_slice_is_a_gpu(install_gpus, monkeypatch):
    install_gpus({"slices": [{"uuid": name, "load": "NotSupported"} for name in ("MIG-a", "MIG-b")]})
    assert gpus.available(Settings(), 2, dry_run=False) == (1, ())
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "MIG-b")
    assert [gpu.uuid for gpu in nvml.visible_gpus()] == ["MIG-b"]


def test_the_real_library_has_every_name_that_we_use():
    import pynvml

    used = set(re.findall(r"nvml\.((?:nvml|NVML)\w+)", Path(nvml.__file__).read_text()))
    assert used
    assert [name for name in used if not hasattr(pynvml, name)] == []


def test_launches_at_the_same_instant_get_different_gpus(install_gpus):
    uuids = install_gpus(*[IDLE] * 8)
    with ThreadPoolExecutor(4) as pool:
        reservations = list(pool.map(gpus.reserve, [Settings()] * 4, [2] * 4))
    assert sorted(device for each in reservations for device in each.devices) == sorted(uuids)
    for each in reservations:
        with each:
            pass


def test_a_gpu_is_free_again_when_its_job_is_killed(install_gpus):
    uuids = install_gpus(IDLE, IDLE)
    with gpus.reserve(Settings(), 1) as reservation:
        job = subprocess.Popen(["sleep", "600"], pass_fds=reservation.descriptors)
    with job:
        taken_beside_it = reserved(1)
        job.kill()
    assert (taken_beside_it, reserved(1)) == ([uuids[1]], [uuids[0]])


def test_another_user_sees_a_reservation_and_can_take_the_gpu_after_it(install_gpus):
    if os.getuid():
        pytest.skip("only root can be two users")
    uuids = install_gpus(IDLE, IDLE)
    code = f"""
import os, pynvml
from wbsweep.targets.gpus import Settings, reserve
os.setuid({NOBODY})
print(*reserve(Settings(), 1).devices, end="")
"""
    umask = os.umask(0o077)
    with gpus.reserve(Settings(), 1):
        os.umask(umask)
        assert subprocess.check_output([sys.executable, "-c", code], text=True) == uuids[1]
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == uuids[0]
    assert reserved(2) == uuids


@pytest.mark.parametrize("start", [[], ["--preload", "decimal"]], ids=["cold", "warm"])
def test_two_local_launches_share_out_the_gpus_and_give_them_back(install_gpus, project, start):
    uuids = install_gpus(IDLE, LOADED, IDLE, IDLE)
    project.grid([1, 2], script=SHOW_GPUS)

    def seen_by(launch):
        return sorted(re.findall(r"sees (\S+)\.", project.run("logs", launch).stdout))

    first = project.launch("--detach", "--num-gpus", 2, *start)
    second = project.launch("--detach", "--gpus-per-trial", 0.5, *start)
    assert "All GPUs are busy" in project.run("-s", "sweep.yaml", expect=2).output
    wait_for(lambda: len(seen_by(first)) == len(seen_by(second)) == 2)
    assert (seen_by(first), seen_by(second)) == (sorted([uuids[0], uuids[2]]), [uuids[3]] * 2)

    project.run("stop", first)
    assert reserved(2) == [uuids[0], uuids[2]]
