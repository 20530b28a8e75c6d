# Where and how to run. Every key is optional. See docs/defaults-file.md.
extends: clusters.yaml  # profiles, such as --profile gpu-short

parallel: 2
num_gpus: 0  # the example trains on the CPU

docker:
  dockerfile: docker_cfg/Dockerfile  # built when needed; `image: NAME` pulls one instead
