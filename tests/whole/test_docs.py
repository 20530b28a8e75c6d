"""The docs' YAML, commands and links work."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from wbsweep.cli.flags import settings_flags
from wbsweep.cli.main import parse
from wbsweep.config.defaults_file import load_settings
from wbsweep.config.sweep_file import read_sweep

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines())
    return [
        shlex.split(re.split(r" [>|] ", line)[0], comments=True)
        for line in lines
        if line.startswith("wbsweep ")
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_yaml_block_is_a_valid_file_and_every_command_is_understood(page, tmp_path):
    for block in blocks(page, "yaml"):
        name = block.partition("\n")[0].removeprefix("# ")
        assert name in ("sweep.yaml", "train.yaml"), block
        (tmp_path / name).write_text(block)
        if name == "sweep.yaml":
            assert not read_sweep(tmp_path / name).warnings
        else:
            load_settings(tmp_path / name, None, {})
    for words in commands(page):
        settings_flags(parse(words[1:]))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readmes_tour_runs_on_the_example(project):
    for folder in ("examples", "configurations"):
        shutil.copytree(ROOT / folder, project.root / folder)
    project.commit()
    [tour] = [block for block in blocks(ROOT / "README.md", "sh") if "wbsweep init" in block]
    steps = [
        shlex.split(line, comments=True)[1:] for line in tour.splitlines() if line.startswith("wbsweep ")
    ]
    shown = "".join(project.run(*words).stdout for words in steps)
    assert "6 done" in shown
    assert project.status()["best"]["metric"] < 0.1
