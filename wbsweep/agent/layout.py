"""Every path in a launch folder. Plain strings, because the agent builds several for each trial."""

from __future__ import annotations

FORMAT_VERSION = 1


class LaunchPaths:
    def __init__(self, root: str) -> None:
        self.root = root
        self.code = f"{root}/code"  # the unpacked snapshot; trials run copies of it
        self.orders = f"{root}/orders"  # events from the launcher and the local controller
        self.journals = f"{root}/journals"  # events from agents, one file each
        self.curves = f"{root}/curves"  # thinned learning curves, one file for each agent
        self.environments = f"{root}/environments"  # package lists, named by content
        self.claims = f"{root}/claims"
        self.jobs = f"{root}/jobs"
        self.trials = f"{root}/trials"
        self.scratch = f"{root}/scratch"  # only what can be made again
        self.manifest = f"{root}/launch.json"
        self.record = f"{root}/{root.rpartition('/')[2]}.yaml"  # a copy that git cannot take away
        self.cleaned = f"{root}/cleaned"  # it no longer needs its snapshot
        self.patch = f"{root}/uncommitted.patch"

    def spec(self, batch: str) -> str:
        return f"{self.jobs}/{batch}.json"

    def script(self, batch: str) -> str:
        return f"{self.jobs}/{batch}.sh"

    def job_log(self, job: str) -> str:
        return f"{self.jobs}/{job}.log"

    def still_needed(self, job: str) -> str:
        """Left by an agent that found no trial to start: the jobs that still hold one, a line each."""
        return f"{self.jobs}/{job}.needed"

    def trial(self, trial: str) -> TrialPaths:
        return TrialPaths(f"{self.trials}/{trial}")


class TrialPaths:
    def __init__(self, root: str) -> None:
        self.root = root  # also WANDB_DIR
        self.work = f"{root}/work"
        self.output = f"{root}/output"
        self.metrics = f"{root}/metrics.jsonl"
        self.params_yaml = f"{root}/params.yaml"
        self.params_json = f"{root}/params.json"

    def log(self, attempt: int) -> str:
        return f"{self.root}/attempt-{attempt}.log"

    def set_aside(self, attempt: int) -> str:
        """Where the outputs up to this attempt go when the trial is started afresh."""
        return f"{self.root}/until-attempt-{attempt}"
