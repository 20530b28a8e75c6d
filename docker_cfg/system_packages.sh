#!/bin/sh
# Debian or Ubuntu packages for the image. git is needed only when jobs clone the code (git.clone_url).
set -eu
set -- git

dpkg --status "$@" >/dev/null 2>&1 && exit
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends "$@"
rm -rf /var/lib/apt/lists/*
