# Example profiles for Slurm, chosen with --profile. Put in your cluster's own names. See docs/slurm.md.
profiles:
  gpu-short:
    target: slurm
    num_gpus: 1
    parallel: null  # one trial for each GPU
    slurm:
      partition: gpu
      time: 4h
      cpus_per_gpu: 8
      memory_per_gpu: 32G

  # Idle nodes, from which jobs are preempted. For trials that save and load checkpoints.
  gpu-preemptible:
    extends: gpu-short
    slurm:
      partition: scavenger
      time: 1d
      max_queued_jobs: 200

  # Nodes with no internet. `wbsweep sync` uploads the runs afterwards.
  gpu-offline:
    extends: gpu-short
    offline: true
    slurm:
      modules: [python, cuda]

  # Whole nodes, in the image that the sweep file names.
  gpu-node:
    extends: gpu-short
    num_gpus: 4
    slurm:
      gpu_type: a100
      mounts: [/datasets:ro]
      sbatch_args: [--exclusive]

  cpu:
    target: slurm
    num_gpus: 0
    parallel: 16
    slurm:
      time: 1h
      cpus: 16
      memory: 32G
