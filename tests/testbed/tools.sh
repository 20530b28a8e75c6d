#!/usr/bin/env bash
# Programs that tests call: the oldest Python that the agent supports, W&B's own search code, and a browser.
# shellcheck source=tests/testbed/lib.sh
. "$(dirname "$0")/lib.sh"

install_service() {
  apt_install chromium git-lfs shellcheck
  conda_install python38 python=3.8
  venv_install sweeps sweeps==0.3.0 scikit-learn
}

start_service() {
  publish PYTHON38 "$CACHE/python38/bin/python"
  publish SWEEPS_PYTHON "$CACHE/sweeps/bin/python"
}

stop_service() { :; }

main "$@"
