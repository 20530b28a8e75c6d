"""Watching a launch until its last job has ended."""

import time
from collections.abc import Iterator

from wbsweep.launch.handle import Launch
from wbsweep.launch.job_states import by_target, job_states
from wbsweep.launch.survey import Survey, surveyed

_IDLE_FOR_EACH_BUSY = 50  # a large launch is looked at less often, so that watching it takes little CPU
_SLOWEST_POLL_S = 2


def follow(launch: Launch, every_s: float) -> Iterator[Survey]:
    """The last survey is of the ended launch."""
    started, next_survey = time.monotonic(), 0.0
    while True:
        jobs = job_states(launch) if launch.has_folder else []
        active = [job for job in jobs if job.active]
        if not active or time.monotonic() >= next_survey:
            before, busy_from = time.monotonic(), time.process_time()
            found = surveyed(launch, jobs)
            yield found
            if not active:
                return
            if launch.record.trials and not found.unfinished:
                queued = ((job.job, job.target) for job in active if job.is_waiting)
                for target, needless in by_target(queued):
                    target.cancel(needless)
            took_s = max(time.process_time() - busy_from, (time.monotonic() - before) / 10)
            next_survey = time.monotonic() + max(every_s, _IDLE_FOR_EACH_BUSY * took_s)
        # Once a launch has run for minutes, nobody minds hearing of its end a second later.
        patience_s = min((time.monotonic() - started) / 100, _SLOWEST_POLL_S)
        time.sleep(max(patience_s, *(job.target.poll_s for job in active)))
