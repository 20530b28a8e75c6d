"""How a launch's jobs will run on one cluster. All that can be refused is refused as this is made."""

import math
import os
import sys
from dataclasses import dataclass, replace
from shlex import quote

import wbsweep
from wbsweep.config.settings import Settings
from wbsweep.errors import Refusal
from wbsweep.targets.base import Needs, Placement, Target
from wbsweep.targets.shell import ShellError
from wbsweep.targets.slurm import containers, environment, options, time_limit
from wbsweep.targets.slurm.arrays import Array, split
from wbsweep.targets.slurm.containers import Container
from wbsweep.targets.slurm.login import Login
from wbsweep.targets.slurm.paths import ClusterPaths, exists
from wbsweep.targets.slurm.refusals import try_out
from wbsweep.targets.slurm.site import Site, look


@dataclass(frozen=True)
class Plan:
    settings: Settings
    site: Site
    runs_root: str
    options: list[str]  # for every sbatch
    activation: list[str]
    container: Container | None
    container_prefix: str
    links: dict[str, str]
    controller: list[str]  # its command, if the launch needs the process
    placement: Placement

    def room(self, queued: int) -> int:
        return (self.settings.slurm.max_queued_jobs or sys.maxsize) - queued

    def arrays(self, jobs: int, queued: int, waits: bool = False) -> list[Array]:
        """Those that are submitted at once. The jobs that run submit the rest, one by one."""
        slurm, at_once = self.settings.slurm, self.settings.num_machines
        # A dependent job that goes on after a time limit would not count towards its array's throttle.
        most = min(jobs, self.room(queued), jobs if slurm.requeue else at_once)
        return split(most, at_once, self.site.array_size)[: 1 if waits else None]


class Planner:
    def __init__(self, login: Login, target: Target, needs: Needs) -> None:
        self._login, self._target, self._settings, self._needs = login, target, target.settings, needs
        self._notes: list[str] = []
        self._resources = options.resource_options(self._settings)
        self._site = self._look()
        self._paths = ClusterPaths.ask(
            login if self._site.cluster else None, self._settings, target.repository
        )

    def plan(self) -> Plan:
        settings, slurm = self._settings, self._settings.slurm
        runs_root = self._paths.full(slurm.runs_dir) if slurm.host else str(self._target.runs_dir)
        if "\\" in runs_root:
            raise Refusal(
                f"Slurm cannot write logs below {runs_root}.", "Name a `runs_dir` with no backslash."
            )
        container = self._container(runs_root)
        python = (
            settings.python
            if container
            else environment.trials_python(settings, self._target.repository, self._paths)
        )
        links = self._links()
        num_gpus = options.gpus_for_each_job(settings)
        plan = Plan(
            settings,
            self._site,
            runs_root,
            self._resources,
            environment.activation_lines(settings, self._paths),
            container,
            container.prefix(links.values(), num_gpus > 0) if container else "",
            links,
            self._controller(runs_root),
            Placement(num_gpus, python, slurm.setup),
        )
        warning_s = time_limit.warning_s(slurm, self._check_limits(plan))
        spec: dict[str, object] = {
            "links": links,
            "warning_signal": slurm.signal,
            "warning_grace_s": time_limit.time_to_save_s(warning_s),
            "controller_command": [],  # the job script runs it, outside the container
        }
        if self._site.has_gpus and not num_gpus and settings.num_gpus is None:
            self._notes.append("The jobs get no GPU. --num-gpus asks for some.")
        restarts = ["--requeue" if slurm.requeue else "--no-requeue", f"--signal=B:USR1@{warning_s}"]
        return replace(
            plan,
            options=[*self._resources, *restarts, "--open-mode=append", "--chdir=/"],
            placement=replace(plan.placement, spec=spec, notes=tuple(self._notes)),
        )

    def _look(self) -> Site:
        try:
            return look(self._login, self._settings)
        except Refusal as refusal:
            self._refuse_unless_dry(refusal)
            return Site()

    def _refuse_unless_dry(self, refusal: Refusal) -> None:
        if not self._needs.dry_run:
            raise refusal
        self._notes.append(refusal.cause)

    def _ask(self, script: str) -> str | None:
        """None where a dry run cannot reach the cluster."""
        try:
            return self._login.ask(script) if self._site.cluster else None
        except ShellError as error:
            raise Refusal(error.cause, "Mend the `slurm` settings that this comes from.") from None

    def _require(self, path: str, mend: str) -> None:
        if self._site.cluster and not exists(self._login, path):
            raise Refusal(f"There is no {path} on {self._login.where}.", mend)

    def _container(self, runs_root: str) -> Container | None:
        settings = self._settings
        if not containers.wants_container(settings):
            if settings.slurm.venv:
                self._require(f"{self._paths.full(settings.slurm.venv)}/bin/activate", "Mend `slurm.venv`.")
            return None
        listed = self._ask(containers.list_runtimes(settings))
        installed = ["apptainer", "enroot"] if listed is None else listed.split()
        runtime = containers.choose_runtime(settings, installed)
        converter = "enroot" if runtime == "pyxis" else runtime
        container = Container(
            runtime, settings, self._paths, runs_root, self._target.launch, converter in installed
        )
        if container.is_file:
            self._require(container.file, "Name an image in a registry, or a file on the cluster.")
        elif not container.can_convert:
            self._notes.append(f"The login node has no {converter}, so each job converts the image itself.")
        return container

    def _links(self) -> dict[str, str]:
        slurm = self._settings.slurm
        own = {os.path.normpath(name): self._paths.full(path) for name, path in slurm.links.items()}
        for name in own.keys() - self._needs.links.keys():
            if name.partition("/")[0] in ("", ".", ".."):
                raise Refusal(f"`slurm.links`: {name} is not within the repository.", "Write NAME: PATH.")
        links = {**self._needs.links, **own}
        for name, path in (links if slurm.host else own).items():
            self._require(path, f"Say in `slurm.links` where {name} lies on the cluster.")
        return links

    def _controller(self, runs_root: str) -> list[str]:
        if not self._needs.controller_process:
            return []
        slurm, python = self._settings.slurm, sys.executable
        if slurm.host or slurm.controller_python:
            python = self._paths.name_or_full(slurm.controller_python or "python3")
            found = self._ask(
                f"{quote(python)} -c 'import wbsweep; print(wbsweep.__version__)' 2>/dev/null; true"
            )
            if found is not None and found.strip() != wbsweep.__version__:
                raise Refusal(
                    "This search needs the local controller's process in a job, "
                    f"and {python} on {self._login.where} does not have wbsweep {wbsweep.__version__}.",
                    "Use W&B's controller, or name a Python that has it in `slurm.controller_python`.",
                )
        return [python, "-m", "wbsweep.controllers.local", f"{runs_root}/{self._target.launch}"]

    def _check_limits(self, plan: Plan) -> float:
        """The jobs' time limit in seconds."""
        site, slurm, jobs = self._site, self._settings.slurm, self._needs.jobs
        if not (site.cluster and jobs):
            return time_limit.asked_limit_s(slurm) or math.inf
        if not site.array_size:
            raise Refusal("This cluster allows no job arrays.", "Submit with `--target custom`.")
        if plan.room(site.queued) < min(jobs, 1 + self._settings.smoke_test):
            cause = f"Your {site.queued} jobs in Slurm leave no room under `slurm.max_queued_jobs`."
            self._refuse_unless_dry(Refusal(cause, "Launch again when some have ended."))
        if site.is_down:
            self._notes.append("The nodes are down or drained. The jobs wait until they are back.")
        arrays = plan.arrays(jobs, site.queued)
        if (later := jobs - sum(array.size for array in arrays)) > 0:
            self._notes.append(f"{later:,} of the jobs are submitted by the others, as room appears.")
        return try_out(
            self._login, site, self._settings, [*plan.options, *(each.option for each in arrays[:1])]
        )
