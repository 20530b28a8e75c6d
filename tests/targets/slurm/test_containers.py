"""Apptainer as an ordinary user over ssh. The test bed has no pyxis, so `srun` is made to drop its flags."""

import hashlib
import io
import json
import re
import tarfile
from pathlib import Path

from tests.support.services import required
from tests.targets.slurm.trainers import CHECKPOINTING, launch, outcomes, wait_for_attempt

NEEDED = re.compile(
    r"(bin|lib|lib64|etc/ld.so.cache|usr/lib64/.*|usr/lib/python3[.\d]*/(?!test|.*__pycache__).*"
    r"|usr/lib/[\w-]+-gnu/(ld-|lib(c|m|z|expat|ffi|selinux|pcre2|acl|attr|crypto|ssl|bz2|lzma)[-.]).*"
    r"|usr/bin/(sh|dash|env|python3[.\d]*|tar|sha256sum|mkdir|rm|ln|find|chmod|cp|ls|true))"
)


def save_image(path):
    """A small image with Python, as `docker save` writes one."""
    rootfs, layer = Path(required("WBSWEEP_TEST_ROOTFS")), io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w") as archive:
        for file in [*rootfs.glob("*"), *rootfs.glob("etc/*"), *rootfs.glob("usr/[bl]i[nb]*/**/*")]:
            if NEEDED.fullmatch(name := str(file.relative_to(rootfs))):
                archive.add(file, name, recursive=False)
    layers = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer.getvalue()).hexdigest()}"]}
    config = {"os": "linux", "architecture": "amd64", "config": {"Env": ["BAKED=in"]}, "rootfs": layers}
    manifest = [{"Config": "config.json", "RepoTags": ["small:1"], "Layers": ["layer.tar"]}]
    files = {"config.json": json.dumps(config).encode(), "manifest.json": json.dumps(manifest).encode()}
    with tarfile.open(path, "w") as archive:
        for name, content in {**files, "layer.tar": layer.getvalue()}.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def test_an_image_is_converted_once_and_its_trial_outlasts_a_warning(laptop, project, request):
    image = laptop.home / f"{laptop.runs_dir.name[-8:]}.tar"
    request.addfinalizer(image.unlink)
    save_image(image)
    facts = "import os; print(os.environ['BAKED'], os.getuid(), os.listdir('data'))"
    project.grid([1], script=f"{facts}\n{CHECKPOINTING}")
    # The test bed cannot mount an image file, so Apptainer unpacks it.
    slurm = {"container_args": ["--unsquash"], "links": {"data/": "/var/tmp/$USER/.local"}, "requeue": False}
    laptop.write_defaults(image=f"docker-archive:{image}", num_gpus=1, slurm=slurm)

    launch_id = launch(project)
    wait_for_attempt(project, 1)
    laptop.cluster.run("scancel", "--batch", "--signal=USR1", *laptop.job_ids(launch_id))
    laptop.assert_nothing_is_left(launch_id)

    assert outcomes(project) == [("done", 2, "done")]
    assert f"in {laptop.home.stat().st_uid} [" in project.run("logs").stdout
    assert "after ['SIGTERM']" in project.run("logs").stdout
    assert "Converting" not in project.run("resume", "--all", "--yes").output
    assert len(list(laptop.runs_dir.glob("images/*"))) == 1


def test_under_pyxis_only_the_agent_gets_the_warning(bed, project, cluster, wrap, tmp_path):
    calls = tmp_path / "calls"
    wrap("enroot", f'echo "$@" >>{calls}; echo squashed >"$3"')
    wrap(
        "srun",
        f'[ "$1" != --help ] || exec echo --container-image=IMAGE; printf "%s\\n" "$@" >>{calls}\n'
        'for word; do shift; [[ $word == --container-* ]] || set -- "$@" "$word"; done\n'
        'exec /usr/bin/srun "$@"',
    )
    project.grid([1], script=CHECKPOINTING)
    slurm = {"mounts": ["/usr/share:/data:ro"], "requeue": False, "cpus": 2}
    bed.write_defaults(image="nvcr.io/nvidia/pytorch:24.01-py3", slurm=slurm)

    launch_id = launch(project)
    wait_for_attempt(project, 1)
    cluster.run("scancel", "--batch", "--signal=USR1", *bed.job_ids(launch_id))
    bed.assert_nothing_is_left(launch_id)

    assert "after ['SIGTERM']" in project.run("logs").stdout
    conversion, *step = calls.read_text().replace(f"{project.root}/.wbsweep", "RUNS").splitlines()
    assert re.fullmatch(
        r"import --output RUNS/images/\S+ docker://nvcr.io#nvidia/pytorch:24.01-py3", conversion
    )
    assert step[:7] == [
        "--ntasks=1",
        "--cpus-per-task=2",
        "--job-name=bash",
        "--export=ALL",
        f"--container-image=RUNS/{launch_id}/image.sqsh",
        "--container-mounts=RUNS:RUNS,/usr/share:/data:ro",
        "--container-workdir=RUNS",
    ]
