"""The shell script that every job runs: get the code, run `setup`, become the agent."""

import os
import re
from collections.abc import Iterable
from shlex import quote

from wbsweep.agent.layout import LaunchPaths
from wbsweep.config.settings import Services, Settings
from wbsweep.errors import Refusal
from wbsweep.snapshot.fetch import fetch_lines
from wbsweep.targets.base import Batch, Target
from wbsweep.targets.templates import Command, Variable, check_template, fill, placeholders

_PLACEHOLDERS = (
    *("source_dir", "cmd_clone", "cmd_checkout", "wandb_login", "prefix_agent_commandline"),
    *("jupyter_cmd", "webhost_cmd", "sweep_cmd"),
)
_EDITABLE_INSTALL = re.compile(r"pip[\d.]* install.* (-e|--editable)[ =][\"']?\.|setup\.py develop")
_OWN_ENVIRONMENT = re.compile(r"(-m|uv) venv|virtualenv|(conda|mamba)( env)? create")
_WITH_SETUP = "{cmd_clone}\n{cmd_checkout}\n{prefix_agent_commandline}\n{sweep_cmd}"
_AGENT_AS_LAST_STEP = re.compile(r"(^|[;&\n])(\s*)(\{sweep_cmd\})[\s;]*\Z")

_HEAD = """\
#!/bin/sh
# One job of the launch {launch}. Its argument is the job's name.
set -e
launch={root}

agent() {{
  task=$1
  shift
  for python in {pythons}; do
    if command -v "$python" >/dev/null; then
      exec "$python" -S {agent} "$task" "$launch" {batch} "${{WBSWEEP_JOB#*/}}" "$@"
    fi
  done
  echo {no_python} >&2
  exit 3
}}
case $1 in
--run) agent run "$WBSWEEP_SOURCE" ;;
--serve) agent serve "$2" "$3" ;;
esac
"""
_FETCH = """
export WBSWEEP_JOB={launch}/"$1"

fetch_code() {{
{fetch}
}}
if [ ! -e "$launch/code" ]; then
  into=$launch/code.$1
  rm -rf "$into"
  mkdir -p "$into"
  fetch_code
  find "$into" -type f -exec chmod a-w {{}} +
  # The first job to get here publishes its copy.
  ln -sn "code.$1" "$launch/code" 2>/dev/null || rm -rf "$into"
fi
"""
_OWN_STEPS = """
source_dir={source_dir}
export WBSWEEP_SOURCE="$source_dir"
copy_code() {{
  rm -rf "$launch/scratch/${{WBSWEEP_JOB#*/}}.code"
  mkdir -p "$source_dir"
  if [ -n "$(ls -A "$source_dir")" ]; then
    echo "wbsweep: $source_dir is not empty. Name an empty or new folder in source_dir." >&2
    exit 3
  fi
  cp -RPp "$launch/code/." "$source_dir"
  chmod -R u+w "$source_dir"
}}
trap 'echo "wbsweep: a step of the job script failed with status $?." >&2; (agent mask) 2>/dev/null' EXIT
"""
_IN_BASH = """\
# Users write their steps for bash.
if [ -z "${BASH_VERSION:-}" ] && command -v bash >/dev/null; then exec bash "$0" "$@"; fi
"""


def check_job_template(settings: Settings, setup: Iterable[str]) -> None:
    if settings.job_template:
        required = ["sweep_cmd", *(["prefix_agent_commandline"] if any(setup) else [])]
        check_template("job_template", settings.job_template, _PLACEHOLDERS, required)


def check_setup(settings: Settings, setup: Iterable[str]) -> None:
    steps = "\n".join([*setup, settings.job_template or ""])
    is_shared = settings.target == "local" or not settings.image
    if is_shared and _EDITABLE_INSTALL.search(steps) and not _OWN_ENVIRONMENT.search(steps):
        raise Refusal(
            "`setup` installs the project in editable mode, which would point your own environment at a "
            "job's short-lived copy of the code.",
            "Install it once from the checkout, and leave that line out: trials import their own copy.",
        )


def services_for_agent(settings: Settings, script: str) -> dict[str, str]:
    """A preset that the job template starts itself is left to it."""
    in_template = placeholders(settings.job_template or "")
    presets = {
        name: line
        for name, line in _presets(settings.services, script).items()
        if f"{name}_cmd" not in in_template
    }
    return {**presets, **settings.services.commands}


def job_script(target: Target, batch: Batch, agent_zip: str) -> str:
    settings, paths, python = target.settings, target.job_paths, batch.placement.python
    setup = (*settings.setup, *batch.placement.setup)
    if python and settings.target == "local" and not settings.python and (setup or settings.job_template):
        python = os.path.basename(python)  # the same one, unless those steps activate another environment
    where = f"the image {settings.image}" if batch.image else "this job"
    head = _HEAD.format(
        launch=target.launch,
        root=quote(paths.root),
        pythons=f'{quote(python)} ""' if python else "python3 python",
        agent=quote(f"{target.mirror.root}/{agent_zip}"),
        batch=batch.name,
        no_python=quote(
            f"wbsweep: there is no Python ({python or 'python3 or python'}) in {where}. "
            "Install Python 3.8 or later there, or give its path in the python setting."
        ),
    )
    lines = fetch_lines(batch.code, target.mirror.root, paths.patch)
    fetch = _FETCH.format(launch=target.launch, fetch="\n".join(f"  {line}" for line in lines))
    if not (setup or settings.job_template):
        return f'{head}{fetch}agent run "$launch/code"\n'
    return head + _IN_BASH + fetch + _own_steps(settings, batch, paths, setup)


def _own_steps(settings: Settings, batch: Batch, paths: LaunchPaths, setup: tuple[str, ...]) -> str:
    # Only a container has a folder of one name for each job.
    source_dir = settings.source_dir if batch.image and settings.target != "slurm" else None
    steps = _OWN_STEPS.format(source_dir=quote(source_dir) if source_dir else "$launch/scratch/$1.code")
    # With eval, `a && b` fails the job as any other line does.
    steps += "run_setup() {\n" + "".join(f"  eval {quote(line)}\n" for line in setup or ["true"]) + "}\n"
    template = settings.job_template or _WITH_SETUP
    if "cmd_clone" not in placeholders(template):
        template = "{cmd_clone}\n" + template
    presets = _presets(
        settings.services, paths.script(batch.name), python=quote(batch.placement.python or "python3")
    )
    values = {
        "source_dir": Variable("source_dir"),
        "cmd_clone": Command("copy_code"),
        "cmd_checkout": Command('cd "$source_dir"'),
        "wandb_login": Command("true"),  # the key is in the job's environment already
        "prefix_agent_commandline": Command("run_setup"),
        **{
            f"{name}_cmd": Command(f'(cd "$launch"; {presets[name]} &)' if name in presets else "true")
            for name in ("jupyter", "webhost")
        },
        "sweep_cmd": Command(f"sh {quote(paths.script(batch.name))} --run"),
    }
    # As the last step the agent takes the script's place, and so gets the job's signals.
    body = fill(_AGENT_AS_LAST_STEP.sub(r"\1\2exec \3", template), values)
    return (
        f"{steps}{body}\n" if settings.job_template is None else f"{steps}eval {quote(body)}\ntrap - EXIT\n"
    )


def _presets(services: Services, script: str, python: str = '"$WBSWEEP_PYTHON"') -> dict[str, str]:
    """Both start in the launch folder. Jupyter reads its token from JUPYTER_TOKEN."""
    presets = {}
    if services.jupyter:
        options = f"--no-browser --allow-root --ip={quote(services.address)} --port={services.jupyter_port}"
        presets["jupyter"] = f"{python} -m jupyter lab {options}"
    if services.webhost:
        presets["webhost"] = f"sh {quote(script)} --serve {quote(services.address)} {services.webhost_port}"
    return presets
