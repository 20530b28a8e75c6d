# shellcheck shell=bash disable=SC2154 # the job script that reads this file sets its variables
# What a job does around its agent, so that nothing has to wait on a login node: it passes on Slurm's
# warning, comes back after the time limit, submits jobs that found no room, and clears up.
#
# Files beside a job's log:
#   JOB.runs       a line for each time that it started
#   JOB.end        it is not to run again: an exit status, then perhaps why
#   JOB.needed     its agent found no trial to start; only the jobs listed still hold one
#   JOB.followers  the array that waits for its smoke test, then that array's batch and throttle
#   JOB.sent       another job has taken on submitting it
#   JOB.pid        the agent's process, where that is no child of this script
#   BATCH.next     the first job that is yet to be submitted

INTERRUPTED=75 # the agent's exit status when it leaves work
unset "${!SQUEUE_@}" "${!SCANCEL_@}"

say() { echo "wbsweep: $*" >&2; }

# run_job OFFSET
run_job() {
  index=$(($1 + SLURM_ARRAY_TASK_ID))
  job=$batch-$index
  task=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID
  cd "$folder/jobs" || exit
  [ -e "$job.log" ] || ln "$batch+$1-$SLURM_ARRAY_TASK_ID.log" "$job.log" || exec >>"$job.log" 2>&1
  [ ! -e "$job.end" ] || exit 0
  rm -f "$job.pid"
  echo "$task on $SLURMD_NODENAME" >>"$job.runs"

  trap 'signalled=1 interrupted=1; tell_agent USR1' USR1
  trap 'signalled=1 interrupted=1; on_sigterm' TERM
  start_agent &
  agent=$!
  [ "${#controller[@]}" = 0 ] || keep_controller &
  [ -z "$smoke_test" ] || watch_smoke_test &
  [ -z "$grace_time" ] || watch_preemption &
  in_turn submit_more
  local status
  while signalled='' && { wait "$agent"; status=$?; } && [ -n "$signalled" ]; do :; done

  trap '' USR1 TERM
  jobs -p | xargs -r kill 2>/dev/null
  # A signal that comes before the agent has started ends the job's setup instead.
  if [ "$status" = $INTERRUPTED ] || { [ -n "$interrupted" ] && [ "$status" -gt 128 ]; }; then
    go_on
  elif [ -z "$decided" ]; then
    end_job "$status"
  fi
  if [ -n "$smoke_test" ] && ! has_passed; then exit 1; fi # which calls off the jobs behind it
  [ -e "$job.end" ] || exit 0
  exit "$status"
}

load_secrets() {
  [ -e "$secrets.$batch/env" ] ||
    { say "$secrets.$batch/env is not there. The nodes must see your home folder."; exit 1; }
  # shellcheck source=/dev/null
  . "$secrets.$batch/env"
}

tell_agent() { kill -"$1" "$(cat "$job.pid" 2>/dev/null || echo "$agent")" 2>/dev/null; }

# Slurm may kill the job before its trials have saved, so what comes after is decided first.
on_sigterm() {
  tell_agent TERM
  ask_slurm
  [ "$state" = RUNNING ] || go_on
}

# When a preemption's GraceTime begins, Slurm signals only the job's steps. So an idle one listens.
watch_preemption() {
  srun --overlap --ntasks=1 --mem=0 --gres=none --job-name=grace sleep infinity &>/dev/null
  ask_slurm
  [[ $state != RUNNING || $preempted != [0-9]* ]] || kill -USR1 $$
}

ask_slurm() {
  read -r state restarts preempted reason < <(
    squeue --noheader --states=all --jobs="$task" --Format=State,RestartCnt,PreemptTime,Reason | tail -n 1
  )
  state=${state:-RUNNING}
}

is_requeued() { ask_slurm && [ "${restarts:-0}" -gt "${SLURM_RESTART_COUNT:-0}" ]; }

# Run this job again, once: by Slurm's own doing, by a requeue, or as a dependent job.
go_on() {
  [ -z "$decided" ] || return 0
  decided=1
  ! is_requeued || return 0
  if [ -e "$job.end" ] || [[ $state != RUNNING && $preempted == N/A && $reason != TimeLimit ]]; then
    echo "0 cancelled" >"$job.end"
    in_turn clear_up
  elif [ "$(wc -l <"$job.runs")" -gt "$max_restarts" ]; then
    end_job 1 "it was restarted $max_restarts times, the limit of max_restarts"
  elif [[ $state == RUNNING && $requeue ]] && { scontrol requeue "$task" || is_requeued; }; then
    say "Requeued."
  elif submit_task "$index" --dependency="afterany:$task"; then
    say "Goes on in a dependent job."
  else
    end_job 1 "it could neither be requeued nor submit a successor"
  fi
}

# end_job STATUS [WHY]
end_job() {
  echo "$*" >"$job.end"
  [ -z "$2" ] || say "This job ends: $2."
  [ -z "$smoke_test" ] || tell_followers
  if [ ! -e "$job.needed" ]; then
    in_turn submit_more
    # With the last job gone, nobody would submit the rest. It comes back to try again.
    if [ -z "$decided" ] && has_unsent_jobs && ! live_jobs | grep -q "^$batch-"; then
      rm "$job.end"
      go_on
    fi
  fi
  in_turn clear_up
}

# submit_task INDEX OPTION...
submit_task() (
  offset=$(($1 / array_size * array_size)) log=$batch
  [ "$offset" = 0 ] || log=$batch+$offset
  for name in "${!SLURM_@}" CUDA_VISIBLE_DEVICES; do # this job's must not reach the next
    [[ $name =~ ^SLURM_(CONF|(CLUSTERS|JWT|HINT)$) ]] || unset "$name"
  done
  sbatch "${options[@]}" --array=$(($1 - offset)) --job-name="$launch:$batch+$offset" \
    --output="${folder//%/%%}/jobs/$log-%a.log" "${@:2}" "$folder/jobs/$batch.sbatch" "$offset"
)

# The lock only keeps counts exact, so a file system that has none will do.
in_turn() { (flock -w 20 9 2>/dev/null; "$@") 9>>"$folder/jobs/lock"; }

# A line for each of the launch's jobs that will yet run or runs: its name, its id and its state.
live_jobs() {
  local queue id number state name
  queue=$(squeue --all --array --noheader --user "$UID" --format '%i %K %T %j') || return
  while read -r id number state name; do
    [[ $name == "$launch":*+* ]] || continue
    name=${name#"$launch":}
    name=${name%+*}-$((${name#*+} + number))
    if [ "$state" = PENDING ] || [ ! -e "$name.end" ]; then echo "$name $id $state"; fi
  done <<<"$queue"
}

has_unsent_jobs() {
  next=$(cat "$batch.next" 2>/dev/null) || next=$submitted
  while [ "$next" -lt "$total" ] && [[ -e $batch-$next.end || -L $batch-$next.sent ]]; do ((++next)); done
  [ "$next" -lt "$total" ]
}

submit_more() {
  has_unsent_jobs || return 0
  local live queue wanted
  live=$(live_jobs) && queue=$(squeue --all --array --noheader --user "$UID" --format %i) || return
  wanted=$((at_once - $(grep -c "^$batch-" <<<"$live")))
  [ -z "$max_queued" ] || max_queued=$((max_queued - $(wc -l <<<"$queue")))
  # A submission is never repeated, as it may have worked although its reply was lost.
  while ((wanted-- > 0)) && { [ -z "$max_queued" ] || ((max_queued-- > 0)); } && has_unsent_jobs &&
    submit_task "$next" --test-only 2>/dev/null && ln -s "$job" "$batch-$next.sent"; do
    submit_task "$next"
    echo "$((next + 1))" >"$batch.next"
  done
}

# Cancel waiting jobs that have no work, and remove the secrets of batches that have no job left.
clear_up() {
  local live name id state needless=()
  local -A is_live=(["$batch"]='')
  live=$(live_jobs) || return
  while read -r name id state; do
    if [[ $state == PENDING && -e $job.needed ]] && ! grep -qx "$name" "$job.needed"; then
      needless+=("$id")
      echo "0 not needed" >"$name.end"
      is_live[${name%-*}]+=''
    elif [ -n "$name" ]; then
      is_live[${name%-*}]=1
    fi
  done <<<"$live"
  [ "${#needless[@]}" = 0 ] || scancel "${needless[@]}"
  for name in "${!is_live[@]}"; do
    [ -n "${is_live[$name]}" ] || rm -rf "$secrets.$name"
  done
}

has_passed() { grep -qs '"event":"passed"' "$folder/journals/$job".*.jsonl; }

watch_smoke_test() {
  until has_passed && [ -s "$job.followers" ]; do sleep 1; done
  tell_followers
}

tell_followers() {
  local array followers throttle
  [ -s "$job.followers" ] || return 0
  read -r array followers throttle <"$job.followers"
  if ! has_passed; then
    scancel "$array" && rm -rf "$secrets.$followers"
    return
  fi
  [ -e "$job.end" ] || ((throttle--)) # until then, this job is one of those that run at once
  [ "$throttle" = 0 ] || scontrol update JobId="$array" Dependency= ArrayTaskThrottle="$throttle" 2>/dev/null
}

# Every job runs one, outside its container. All but one wait for the lease.
keep_controller() {
  trap 'kill "$!" 2>/dev/null; exit' TERM
  while "${controller[@]}" & ! wait "$!"; do sleep 3; done
}
