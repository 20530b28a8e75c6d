"""Running the job in its image, with Apptainer or with pyxis, and converting the image for them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from shlex import join, quote

from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.slurm.environment import module_lines
from wbsweep.targets.slurm.options import words
from wbsweep.targets.slurm.paths import ClusterPaths

_LIST_RUNTIMES = """\
for name in apptainer singularity enroot; do ! command -v $name >/dev/null || echo $name; done
[[ $(srun --help) != *--container-image* ]] || echo pyxis"""
_FILE = re.compile(r"[/.~$].*|[^:]*\.(sif|sqsh)")
_SOURCE = re.compile(r"\w+://|(docker|oci)-(archive|daemon):")
# Named by content, so that launches share a file, while a tag that has moved is converted anew.
_CONVERT = """\
set -e -o pipefail
mkdir -p {images}
draft=$(mktemp -d {images}/.XXXXXX.draft)
trap 'rm -rf "$draft"' EXIT
{command} "$draft/image" {source} >&2 </dev/null
name=$(sha256sum <"$draft/image" | cut -c 1-32).{suffix}
[ -e {images}/"$name" ] || mv "$draft/image" {images}/"$name"
mkdir -p "$(dirname {link})"
ln -sfn "../images/$name" {link}"""


def wants_container(settings: Settings) -> bool:
    slurm = settings.slurm
    if slurm.container in ("apptainer", "pyxis") and not settings.image:
        raise Refusal(f"`slurm.container` is {slurm.container}, but no image is named.", "Pass --image.")
    wanted = bool(settings.image) and slurm.container != "none"
    if wanted and (slurm.conda or slurm.venv):
        raise Refusal(
            f"Jobs would run in the image {settings.image}, and not in {slurm.conda or slurm.venv}.",
            "Set `slurm.container: none` to use the environment, or remove it to use the image.",
        )
    return wanted


def list_runtimes(settings: Settings) -> str:
    """A script that prints those that the login node has."""
    return "\n".join([*module_lines(settings), _LIST_RUNTIMES])


def choose_runtime(settings: Settings, installed: list[str]) -> str:
    """One that the user names may be on the compute nodes only."""
    apptainer = "singularity" if "singularity" in installed and "apptainer" not in installed else "apptainer"
    wanted = settings.slurm.container
    if wanted == "apptainer" or (wanted == "auto" and apptainer in installed):
        return apptainer
    if wanted == "pyxis" or "pyxis" in installed:
        return "pyxis"
    raise Refusal(
        f"The image {settings.image} needs Apptainer or pyxis, and the cluster has neither.",
        "Add Apptainer's module to `slurm.modules`, or run without the image: `slurm.container: none`.",
    )


@dataclass(frozen=True)
class Container:
    runtime: str  # apptainer, singularity or pyxis
    settings: Settings
    paths: ClusterPaths
    runs_root: str
    launch: str
    can_convert: bool

    @property
    def is_file(self) -> bool:
        return bool(_FILE.fullmatch(self.settings.image or ""))

    @property
    def file(self) -> str:
        """What jobs run."""
        if self.is_file:
            return self.paths.full(self.settings.image or "")
        if not self.can_convert:
            return self._source.removeprefix("docker://" if self.runtime == "pyxis" else "")
        return f"{self.runs_root}/{self.launch}/image.{self._suffix}"

    def conversion(self) -> str:
        script = _CONVERT.format(
            link=quote(self.file),
            images=quote(f"{self.runs_root}/images"),
            command="enroot import --output" if self.runtime == "pyxis" else f"{self.runtime} pull",
            source=quote(self._source),
            suffix=self._suffix,
        )
        return "\n".join([*module_lines(self.settings), script])

    def prefix(self, shared: Iterable[str], has_gpus: bool) -> str:
        """What goes before a command to run it in the container, which also sees the `shared` paths."""
        slurm = self.settings.slurm
        mounts = {path: (path, False) for path in (self.runs_root, *shared)} | dict(
            map(self._mount, slurm.mounts)
        )
        own = words("slurm.container_args", slurm.container_args)
        if self.runtime == "pyxis":
            if odd := [
                path
                for inside, (host, _) in mounts.items()
                for path in (inside, host)
                if re.search("[,:]", path)
            ]:
                raise Refusal(f"pyxis cannot mount {odd[0]}.", "Use a path with no comma or colon.")
            listed = ",".join(f"{host}:{inside}" + ":ro" * fixed for inside, (host, fixed) in mounts.items())
            image = [f"--container-image={self.file}", f"--container-mounts={listed}"]
            step = '--ntasks=1 --cpus-per-task="$SLURM_CPUS_ON_NODE" --job-name=bash --export=ALL'
            return f"srun {step} {join([*image, f'--container-workdir={self.runs_root}', *own])}"
        options = [_bind(host, inside, fixed) for inside, (host, fixed) in mounts.items()]
        return join([self.runtime, "exec", *["--nv"] * has_gpus, *options, *own, self.file])

    @property
    def _suffix(self) -> str:
        return "sqsh" if self.runtime == "pyxis" else "sif"

    @property
    def _source(self) -> str:
        image = self.settings.image or ""
        if _SOURCE.match(image):
            return image
        registry, slash, rest = image.partition("/")
        if self.runtime == "pyxis" and slash and "#" not in image and re.search("[.:]|^localhost$", registry):
            image = rest if registry == "docker.io" else f"{registry}#{rest}"
        return f"docker://{image}"

    def _mount(self, text: str) -> tuple[str, tuple[str, bool]]:
        """The path inside, with the one outside and whether it is read-only."""
        host, _, inside = re.sub(r":r[ow]$", "", text).partition(":")
        return inside or self.paths.full(host), (self.paths.full(host), text.endswith(":ro"))


def _bind(host: str, inside: str, read_only: bool) -> str:
    """Only --mount takes any path, but Singularity before 3.9 does not have it."""
    if not re.search('[",:\n]', host + inside):
        return f"--bind={host}:{inside}" + ":ro" * read_only
    host, inside = (path.replace('"', '""') for path in (host, inside))
    return f'--mount=type=bind,"src={host}","dst={inside}"' + ",ro" * read_only
