# shellcheck shell=sh
# The first thing that a pod runs: start.sh RUNS_FOLDER LOG COMMAND...
# Its exit status tells the Job what to do: 75 asks for another pod, and 3 for none.
here=${0%/*} runs=$1 log=$2 unwarned=${2%.log}.unwarned output=/dev/shm/.wbsweep-output
shift 2

give_up() {
  echo "$1" | tee /dev/termination-log
  exit 3
}

[ ! -e "$here/cancelled-$JOB_COMPLETION_INDEX" ] || exit 0
trap 'exit 75' TERM
if [ -e "$here/parcel.tar.gz" ]; then
  { mkdir -p "$runs" && tar -xzmof "$here/parcel.tar.gz" -C "$runs"; } || give_up "The image needs tar and gzip."
fi
true >>"$log" || give_up "User $(id -u) cannot write $log."
mkfifo "$output" || give_up "Cannot write to /dev/shm."

# At a pod's memory limit, cgroup v2 kills all its processes, so none can tell why. But it is then that the Job
# counts a failure although the pod had no SIGTERM: evictions and lost nodes are not counted.
if read -r kills 2>/dev/null <"$unwarned" && [ "$kills" -lt "${WBSWEEP_KILLS:-0}" ]; then
  export WBSWEEP_LAST_RUN_ENDED_BY="out of host memory"
fi
echo "${WBSWEEP_KILLS:-0}" >"$unwarned"

tee -a "$log" <"$output" &
copier=$!
"$@" >"$output" 2>&1 &
job=$!
trap 'warned=yes; rm -f "$unwarned"; kill -TERM $job' TERM
while wait $job; status=$?; kill -0 $job 2>/dev/null; do :; done # a signal ends `wait` early

(sleep 2 && kill $copier) & # what `setup` left running holds the pipe open
wait $copier
case $status in
  0 | 3 | 75) exit $status ;;
esac
[ -z "${warned:-}" ] || exit 75
[ $status != 137 ] || exit 137
give_up "The job script ended with status $status."
