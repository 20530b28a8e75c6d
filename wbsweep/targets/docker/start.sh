# shellcheck shell=sh
# The first thing that a container runs: start.sh LOG NOTE COMMAND...
# The engine removes a container as it ends, so its output and its end are written to the launch folder.
log=$1 note=$2
shift 2

# shellcheck source=/dev/null
. /wbsweep/private/variables && rm /wbsweep/private/variables && : >>"$log" || exit

# Each lock keeps other launches off one GPU until this container ends.
for lock in /wbsweep/gpus/*; do
  [ -e "$lock" ] || continue
  exec 9<"$lock" && flock -s 9 || exit
  sleep 2000000000 >/dev/null 2>&1 &
  exec 9<&-
done

echo "wbsweep: started"
exec >>"$log" 2>&1

"$@" &
job=$!
trap 'signalled=yes; kill -TERM $job' TERM INT HUP
trap 'signalled=yes; kill -USR1 $job' USR1
signalled=yes
while [ "$signalled" ]; do # a signal ends `wait` early
  signalled=
  wait $job
  status=$?
done

if [ "$status" = 137 ] && grep -qs '^oom_kill [1-9]' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; then
  echo "$status out of memory" >>"$note"
else
  echo "$status" >>"$note"
fi
exit "$status"
