#!/usr/bin/env bash
# A private Slurm cluster on loopback, with accounting. Each node claims 16 CPUs and 4 GPUs that are not there.
# Tests that preempt jobs or kill a node have partitions and nodes of their own.
# shellcheck source=tests/testbed/lib.sh
. "$(dirname "$0")/lib.sh"

export SLURM_CONF=$STATE/slurm.conf
NODES=(n1 n2 n3 n4 contested doomed1 doomed2)
ORDINARY_USER=wbsweep-tester

install_service() {
  apt_install slurmctld slurmd slurm-client munge slurmdbd mariadb-server environment-modules busybox
  conda_install apptainer apptainer
  build_rootfs
  # A password of * cannot be used, but does not lock the account against ssh.
  id $ORDINARY_USER >/dev/null 2>&1 ||
    useradd --system --create-home --home-dir /var/tmp/$ORDINARY_USER --shell /bin/bash -p '*' $ORDINARY_USER
}

configure_accounting() {
  local password
  password=$(head -c 12 /dev/urandom | od -An -tx1 | tr -d ' ')
  mariadb-install-db --no-defaults --user=root --datadir="$STATE/db" --skip-test-db \
    --innodb-log-file-size=8M >"$STATE/db-install.log" 2>&1
  umask 077
  head -c 1024 /dev/urandom >"$STATE/munge.key"
  cat >"$STATE/db-init.sql" <<END
CREATE USER IF NOT EXISTS slurm@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON slurm_acct_db.* TO slurm@'127.0.0.1';
END
  cat >"$STATE/slurmdbd.conf" <<END
AuthInfo=socket=$STATE/munge.sock
CommunicationParameters=NoInAddrAny
DbdHost=localhost
DbdAddr=127.0.0.1
DbdPort=$(free_port)
SlurmUser=root
PidFile=$STATE/state/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort=$(free_port)
StorageUser=slurm
StoragePass=$password
END
}

configure() {
  local host node gpu
  host=$(hostname -s)
  mkdir -p "$STATE"/{state,dev}
  (configure_accounting)
  # With plain files, jobs would get no CUDA_VISIBLE_DEVICES.
  for gpu in 0 1 2 3; do ln -sf /dev/null "$STATE/dev/gpu$gpu"; done
  echo "Name=gpu Type=a100 File=$STATE/dev/gpu[0-3]" >"$STATE/gres.conf"
  for node in "${NODES[@]}"; do
    mkdir -p "$STATE/spool/$node"
    echo "NodeName=$node NodeHostname=$host NodeAddr=127.0.0.1 Port=$(free_port)" \
      "CPUs=16 RealMemory=64000 Gres=gpu:a100:4 Features=fast"
  done >"$STATE/nodes.conf"
  cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=$STATE/state
SlurmdSpoolDir=$STATE/spool/%n
SlurmctldPidFile=$STATE/state/slurmctld.pid
SlurmdPidFile=$STATE/spool/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
ReturnToService=2
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort=$(port slurmdbd Dbd)
AccountingStoragePass=$STATE/munge.sock
AccountingStorageTRES=gres/gpu
AccountingStorageEnforce=limits,qos
# For quick tests: small arrays, scheduling at once, and a short hold on requeued jobs.
MaxArraySize=16
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1,bf_interval=1
AuthInfo=socket=$STATE/munge.sock,cred_expire=10
KillWait=10
Include $STATE/nodes.conf
PartitionName=DEFAULT MaxTime=1-0
PartitionName=main Nodes=n[1-4] Default=YES
PartitionName=requeued Nodes=contested
PartitionName=cancelled Nodes=contested PreemptMode=CANCEL
PartitionName=urgent Nodes=contested PriorityTier=10 PreemptMode=OFF
PartitionName=doomed Nodes=doomed[1-2]
END
}

port() { sed -n "s/^$2Port=//p" "$STATE/$1.conf"; }
listens() { : <"/dev/tcp/127.0.0.1/$1"; }
nodes_are_up() { ! sinfo -hN -o %t | grep -vE '^(idle|mix|alloc|comp)$'; }
queue_is_empty() { [ -z "$(squeue -h)" ]; }

start_accounting() {
  start_daemon mariadbd mariadbd --no-defaults --user=root --datadir="$STATE/db" --socket="$STATE/db.sock" \
    --bind-address=127.0.0.1 --port="$(port slurmdbd Storage)" --skip-name-resolve \
    --init-file="$STATE/db-init.sql" --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0
  wait_until 90 mariadb-admin --no-defaults -S "$STATE/db.sock" ping
  start_daemon slurmdbd slurmdbd -D
  wait_until 90 listens "$(port slurmdbd Dbd)"
  [ ! -e "$STATE/accounts.log" ] || return 0
  {
    sacctmgr -i add cluster test
    sacctmgr -i add qos small MaxSubmitJobsPerUser=3 MaxWall=1:00:00 Flags=DenyOnLimit
    sacctmgr -i add account lab qos=normal,small defaultqos=normal
    sacctmgr -i add user root,$ORDINARY_USER account=lab
    sacctmgr -i modify user root set defaultaccount=lab
  } >"$STATE/accounts.log"
}

start_service() {
  getent ahostsv4 "$(hostname)" | grep -q '^127\.' || fail "Slurm binds to this host's name, which is not loopback."
  [ -e "$SLURM_CONF" ] || configure
  start_daemon munged munged -F --socket "$STATE/munge.sock" --key-file "$STATE/munge.key" \
    --pid-file "$STATE/state/munged.pid" --seed-file "$STATE/munge.seed"
  wait_until 30 munge -n -S "$STATE/munge.sock"
  start_accounting
  start_daemon slurmctld slurmctld -D
  wait_until 60 listens "$(port slurm Slurmctld)"
  for node in "${NODES[@]}"; do start_daemon "slurmd-$node" slurmd -D -N "$node"; done
  wait_until 60 nodes_are_up
  publish SLURM_CONF "$SLURM_CONF"
  publish SLURM_USER $ORDINARY_USER
  publish APPTAINER "$CACHE/apptainer/bin/apptainer"
  publish ROOTFS "$ROOTFS"
}

stop_service() {
  if is_running slurmctld; then # jobs would outlive their daemons
    squeue -h -o %F | sort -u | xargs -r scancel || true
    wait_until 30 queue_is_empty || true
  fi
  for daemon in "${NODES[@]/#/slurmd-}" slurmctld slurmdbd mariadbd munged; do stop_daemon "$daemon"; done
}

main "$@"
