format: 1
id: gxp9fucd_stored
name: stored
time: '2027-01-02T16:01:09.456082Z'
user: researcher
target: local
controller: local
trials: 4
code:
  commit: 61cc3dc6908fd108fe47e8275c68949217a5a0ed
  branch: main
  fingerprint: fb084a196c1f63fa81a9e9691fbf237cf705ea4c84116b606326041c043bd9eb
  dirty_files: []
  archive_sha256: 227cdbd72ecef52b279583f46b221b89e19bbe35ec10de6403732573832e24f9
  clone_url: null
image: null
wandb_sweep: null
wandb_url: null
wandb_server: null
reuse_key: c3280dc765945e95
relaunch_of: null
seed_drawn: true
versions:
  wbsweep: 0.1.0
  python: 3.11.7
sweep_file: sweep.yaml
sweep_text: |
  name: stored
  program: train.py
  method: grid
  metric: {name: loss, goal: minimize}
  parameters:
    x: {values: [1, 2, 3, 4]}
points: []
settings:
  target: local
  image: null
  python: null
  num_machines: 1
  num_gpus: null
  gpus_per_trial: 1.0
  parallel: null
  max_load: 0.1
  max_memory: 0.1
  program: null
  workdir: .
  only_committed: true
  link: []
  env: {}
  secrets: []
  setup: []
  preload: []
  job_template: null
  source_dir: null
  controller: auto
  count: null
  trials_per_job: 3
  time_budget: null
  seed: 352021930
  seeds: null
  seed_offset: 0
  seed_parameter: seed
  reduce: last
  retries: 1
  max_restarts: 50
  max_failures: 3
  trial_timeout: null
  grace: 30.0
  smoke_test: false
  smoke_test_time: 120.0
  wandb_key: default
  entity: null
  project: stored
  offline: false
  agent: wbsweep
  run_name: null
  history_dir: sweep_history
  runs_dir: .wbsweep
  countdown: 30.0
  git:
    commit: HEAD
    clone_url: null
    require_pushed: false
    ignore_uncommitted: []
    archive_dir: null
  services:
    jupyter: false
    jupyter_port: 8888
    webhost: false
    webhost_port: 8000
    address: 127.0.0.1
    commands: {}
  docker:
    dockerfile: null
    context: null
    build_args: {}
    mounts: []
    network: null
    cpus: null
    memory: null
    shm_size: null
    user: null
    entrypoint: []
    setup: []
    submit: null
  slurm:
    partition: null
    account: null
    qos: null
    time: null
    constraint: null
    gpu_type: null
    cpus: null
    cpus_per_gpu: null
    memory: null
    memory_per_gpu: null
    comment: null
    exclude: []
    sbatch_args: []
    modules: []
    conda: null
    venv: null
    setup: []
    container: auto
    mounts: []
    container_args: []
    warning: null
    signal: SIGTERM
    requeue: true
    max_queued_jobs: null
    host: null
    runs_dir: ~/.wbsweep
    links: {}
    controller_python: null
  ngc:
    program: null
    org: null
    team: null
    ace: null
    workspace: null
    mount: /mnt/workspace
    instance: dgx1v.32g.{num_gpus}.norm
    job_name: '{launch}.{job}'
    datasets: []
    ports: []
    result: /result
    total_runtime: null
    priority: null
    preempt: null
    secret_name: wbsweep
    upload_timeout: 600.0
    setup: []
    submit: null
  kubernetes:
    context: null
    namespace: null
    volume: null
    folder: wbsweep
    volumes: []
    gpu_resource: nvidia.com/gpu
    cpus: null
    memory: null
    shm_size: null
    node_selector: {}
    tolerations: []
    service_account: null
    pull_secrets: []
    labels: {}
    annotations: {}
    pod_patch: {}
    setup: []
    helper_timeout: 900.0
  custom:
    submit: null
    job_id: null
    state: null
    cancel: null
    setup: []
diff: []
batches:
- name: hfus
  time: '2027-01-02T16:01:09.520537Z'
  target: local
  jobs:
    hfus-0: '16321'
  submissions:
  - sh /home/researcher/project/.wbsweep/gxp9fucd_stored/jobs/hfus.sh hfus-0
  overrides: {}
- name: n27a
  time: '2027-01-02T16:01:10.169565Z'
  target: local
  jobs:
    n27a-0: '16432'
  submissions:
  - sh /home/researcher/project/.wbsweep/gxp9fucd_stored/jobs/n27a.sh n27a-0
  overrides:
    python: /usr/bin/python3
