import json

REPORT = """
import json, os, sys
with open(os.path.join(sys.argv[1], "argv.json"), "w") as file:
    json.dump(sys.argv[2:], file)
"""
AWKWARD = 'it\'s "$HOME" `id` {x} ${args} ${envvar:HOME} \\ ;\nsecond line é😀'


def test_a_designed_sweep_runs_what_check_shows(project):
    sweep = {
        "program": "train.py",
        "method": "grid",
        "command": ["${interpreter}", "${program}", "${output_dir}", "${args_argparse}"],
        "parameters": {"note": {"value": AWKWARD}, "amp": {"values": [True, False]}},
        "variants": {"small": {"sizes": [1]}, "large": {"sizes": [8, 8]}},
        "exclude": [{"variant": "large", "amp": False}],
        "profile": "twice",
    }
    project.commit({"train.py": REPORT, "sweep.yaml": sweep, "train.yaml": "profiles: {twice: {seeds: 2}}"})
    expected = sorted(
        [*amp, f"--note={AWKWARD}", f"--seed={seed}", "--sizes", *sizes]
        for amp, sizes in [(["--amp"], ["1"]), ([], ["1"]), (["--amp"], ["8", "8"])]
        for seed in (5, 6)
    )
    flags = ["-d", "train.yaml", "--seed-offset", 5]
    checked = project.json("check", "-s", "sweep.yaml", "--show", 9, *flags)
    assert (checked["trials"], sorted(command[3:] for command in checked["commands"])) == (6, expected)
    project.launch(*flags)
    assert sorted(json.loads(path.read_text()) for path in project.root.rglob("argv.json")) == expected
