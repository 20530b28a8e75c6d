"""Empty trials in Docker, beside a `docker run` for each. It uses the test bed's engine."""

import os
import sys

from benchmarks.harness import Row, assert_done, medians, run, scratch_project


def rows(scale: float = 1):
    host, image = os.environ.get("WBSWEEP_TEST_DOCKER_HOST"), os.environ.get("WBSWEEP_TEST_IMAGE")
    if not (host and image):
        print("Skipping the Docker row: start tests/testbed/docker.sh first.", file=sys.stderr)
        return
    trials = max(2, round(100 * scale))
    with scratch_project() as project:
        os.environ["DOCKER_HOST"] = host
        project.write({"train.yaml": {"image": image, "parallel": 2, "docker": {"network": "none"}}})
        project.grid(range(trials), script="print('ran')")

        def a_container_for_each():
            options = "--rm", "--network", "none", "--volume", f"{project.root}:/code"
            command = "docker", "run", *options, image, "python3", "/code/train.py"
            arguments = "".join(f"--x={x}\n" for x in range(trials))
            assert run("xargs", "-P2", "-n1", *command, input=arguments).count("ran") == trials

        ours, theirs = medians(lambda: project.launch("-d", "train.yaml"), a_container_for_each)
        assert_done(project, trials)
    yield Row(f"{trials} empty trials in Docker", "`docker run` for each, two at a time", ours, theirs, 1 / 5)
