#!/bin/sh
# Installs for every user, because trials run under the uid of whoever launches them.
set -eu
PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir --disable-pip-version-check \
  --requirement "$(dirname "$0")/requirements.txt"
