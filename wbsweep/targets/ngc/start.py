"""The first thing that an NGC job runs: it puts the uploaded files in place, then runs the job script."""

from collections.abc import Iterable
from shlex import join, quote

from wbsweep.agent.layout import LaunchPaths
from wbsweep.agent.spec import EXIT_GAVE_UP
from wbsweep.targets.base import Batch
from wbsweep.targets.custom.submit_command import RUN_JOB
from wbsweep.targets.ngc.parcel import Parcel

# Its upload may be cut short or repeated. `exit` within braces lets only a whole copy run, and only once.
_START = """\
{{
name=$1 runs={runs} log={jobs}/$1.log result={result}

# place PATH UPLOAD RECEIPT SIZE CHECKSUM
place() {{
  [ ! -e "$runs/$1" ] || return 0
  draft=$runs/$1.$name.draft
  tail -c "$4" "$runs/$2" >"$draft" 2>/dev/null
  if [ "$(sha256sum <"$draft")" = "$5  -" ]; then
    # Unlike mv, this leaves alone a copy that another job has placed and is reading.
    ln "$draft" "$runs/$1" 2>/dev/null
  fi
  rm -f "$draft"
  if [ -e "$runs/$1" ]; then
    rm -f "$runs/$2"
  else
    rm -f "$runs/$3"
    echo "wbsweep: $runs/$2 is missing or damaged. wbsweep resume uploads it again." | tee -a "$log" >&2
    exit {gave_up}
  fi
}}
{places}

echo "wbsweep: this job's log is $log. It is copied to $result at the end."
set -- sh {script} "$name"
{run_job}
# By now the agent has masked the secrets in its log.
cp "$log" {journals}/"$name".*.jsonl "$result" 2>/dev/null
exit $status
}}
"""


def start_text(runs: str, paths: LaunchPaths, batch: Batch, parcels: Iterable[Parcel], result: str) -> str:
    places = (
        ["place", each.path, each.upload, each.receipt, str(each.size), each.sha256] for each in parcels
    )
    return _START.format(
        runs=quote(runs),
        jobs=quote(paths.jobs),
        journals=quote(paths.journals),
        result=quote(result),
        places="\n".join(map(join, places)),
        script=quote(batch.script),
        run_job=RUN_JOB,
        gave_up=EXIT_GAVE_UP,
    )
