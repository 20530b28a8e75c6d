"""Empty trials on the test bed's cluster, beside one `sbatch` for each. Both run 16 at once."""

import os
import sys
import tempfile
import time

from benchmarks.harness import Row, assert_done, medians, run, scratch_project

AT_ONCE = 16
CPUS_FOR_EACH = "--cpus-per-task=4"  # of the cluster's 64


def rows(scale):
    if not (conf := os.environ.get("WBSWEEP_TEST_SLURM_CONF")):
        print("slurm_trials is left out: start tests/testbed/slurm.sh for it.", file=sys.stderr)
        return
    trials = max(int(1000 * scale), AT_ONCE)
    with scratch_project() as project:
        os.environ["SLURM_CONF"] = conf
        project.grid(range(trials), script="")

        def ours():
            slurm = "--target=slurm", "--slurm.time=30", f"--slurm.sbatch-args={CPUS_FOR_EACH}"
            project.launch(*slurm, "--num-machines", AT_ONCE, "--python", sys.executable, "--wait")

        def one_sbatch_each():
            logs = tempfile.mkdtemp(dir=project.root.parent)
            options = "--job-name=one-each", "--time=30", CPUS_FOR_EACH, f"--output={logs}/%j"
            for x in range(trials):
                run("sbatch", *options, f"--wrap={sys.executable} train.py --x={x}", cwd=project.root)
            while run("squeue", "--noheader", "--name=one-each"):
                time.sleep(0.2)
            assert len(os.listdir(logs)) == trials

        seconds = medians(ours, one_sbatch_each)
        assert_done(project, trials)
    yield Row(f"{trials:,} empty trials on Slurm", "one `sbatch` each", *seconds, at_most=1 / 3)
