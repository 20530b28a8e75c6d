"""The controller process: `python -m wbsweep.controllers.local LAUNCH_FOLDER [JOB ...]`.

Every job may run one. All but one wait for the lease, and until then they import next to nothing.
One that runs outside any job is given the names of the jobs that it serves, and leaves with them.
"""

import os
import signal
import sys

from wbsweep.agent.layout import LaunchPaths
from wbsweep.controllers.local.lease import LeaseLost, hold
from wbsweep.errors import WbsweepError


def main(folder: str, *jobs: str) -> None:
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    # The matrices are small, and the cores belong to the trials.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    paths = LaunchPaths(folder)
    with hold(paths.orders) as lease:
        try:
            from wbsweep.controllers.local.process import Controller

            Controller(paths, lease).run(jobs)
        except (OSError, MemoryError, ImportError, LeaseLost):
            raise  # not the launch's fault, so the next controller may fare better
        except Exception as error:
            why = f"The controller failed: {error if isinstance(error, WbsweepError) else repr(error)}"
            lease.order([{"event": "close", "why": why, "trouble": why}])
            raise


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except LeaseLost:
        sys.exit("Another controller has taken over.")
    except OSError as error:
        sys.exit(f"The controller cannot use the launch folder: {error}")
