# shellcheck shell=bash
# What the service scripts share. A script sources this file, defines install_service, start_service and
# stop_service, and ends with `main "$@"`. Only `publish` reaches standard output, which callers `eval`.
set -euo pipefail
export PATH=$PATH:/usr/sbin:/sbin

TESTBED=${WBSWEEP_TESTBED:-/var/tmp/wbsweep-testbed} # short, as sockets lie in it, and open to every user
CACHE=${WBSWEEP_TESTBED_CACHE:-/var/tmp/wbsweep-testbed/cache} # what `install` fetches and builds
SERVICE=$(basename "$0" .sh)
STATE=$TESTBED/$SERVICE
ROOTFS=$CACHE/rootfs # a folder, and the same as $ROOTFS.tar
SCRIPTS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

main() {
  case ${1:-} in
    install | start | stop) ;;
    *) fail "usage: $0 install|start|stop" ;;
  esac
  mkdir -p "$STATE" "$CACHE"
  exec 3>&1 1>&2
  "$1_service"
}

fail() {
  echo "$SERVICE: $*" >&2
  exit 1
}

# publish NAME VALUE: hand WBSWEEP_TEST_NAME to the tests.
publish() { printf 'export WBSWEEP_TEST_%s=%q\n' "$1" "$2" >&3; }

# settings_of SERVICE: start another service if it is not up, and take on its variables.
settings_of() {
  local exports
  exports=$("$SCRIPTS/$1.sh" start 3>&-)
  eval "$exports"
}

# apt_install PACKAGE...: Debian's packages, without starting their system-wide daemons.
apt_install() {
  local installed
  installed=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) || true
  [ "$installed" -lt $# ] || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive SYSTEMD_OFFLINE=1 apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# conda_install NAME PACKAGE...: conda-forge's packages, into $CACHE/NAME.
conda_install() {
  local prefix=$CACHE/$1
  shift
  [ ! -e "$prefix/.complete" ] || return 0
  command -v micromamba >/dev/null || fail "micromamba is not on PATH. It is needed to install $* from conda-forge."
  rm -rf "$prefix"
  micromamba create -q -y -p "$prefix" --override-channels -c conda-forge "$@"
  touch "$prefix/.complete"
}

# venv_install NAME REQUIREMENT...: a virtual environment, as $CACHE/NAME.
venv_install() {
  local prefix=$CACHE/$1
  shift
  [ ! -e "$prefix/.complete" ] || return 0
  python3 -m venv --clear "$prefix"
  "$prefix/bin/pip" install -q --disable-pip-version-check "$@"
  touch "$prefix/.complete"
}

# A small Debian with python3 (but no `python`) and git. It stands in for an image from a registry.
build_rootfs() {
  [ ! -s "$ROOTFS.tar" ] || return 0
  apt_install debootstrap
  apt-get update -qq
  local release mirror
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt fills it in
  mirror=$(apt-get indextargets --format '$(REPO_URI)' "Release: $release" 'Created-By: Packages' | sed -n 1p)
  rm -rf --one-file-system "$ROOTFS"
  # In a mount namespace of its own, so that a failure leaves nothing mounted.
  unshare --mount debootstrap --variant=minbase --include=python3,git "$release" "$ROOTFS" "$mirror" \
    >"$CACHE/debootstrap.log" 2>&1 || fail "debootstrap failed: see $CACHE/debootstrap.log"
  rm -rf "$ROOTFS"/var/cache/apt/archives/*.deb "$ROOTFS"/var/lib/apt/lists/* "$ROOTFS"/usr/share/{doc,locale,man}
  tar -C "$ROOTFS" -cf "$ROOTFS.draft" .
  mv "$ROOTFS.draft" "$ROOTFS.tar"
}

# is_running NAME: whether the daemon lives. A process id that has been given out again does not count.
is_running() {
  local pid
  pid=$(cat "$STATE/$1.pid" 2>/dev/null) && [ "$(started_at "$pid")" = "$(cat "$STATE/$1.since")" ]
}

# started_at PID: the clock tick at which it started, or nothing once it has ended.
started_at() { sed -n 's/.*) \([^Z]\)/\1/p' "/proc/$1/stat" 2>/dev/null | cut -d' ' -f20 || true; }

# start_daemon NAME COMMAND...: the command must stay in the foreground. See $STATE/NAME.log and NAME.pid.
start_daemon() {
  local name=$1 since
  shift
  ! is_running "$name" || return 0
  setsid "$@" </dev/null >>"$STATE/$name.log" 2>&1 3>&- &
  since=$(started_at $!)
  echo "${since:-never}" >"$STATE/$name.since"
  echo $! >"$STATE/$name.pid"
}

has_ended() { ! is_running "$1"; }

stop_daemon() {
  if is_running "$1"; then
    kill "$(cat "$STATE/$1.pid")"
    wait_until 30 has_ended "$1" || kill -KILL "$(cat "$STATE/$1.pid")"
  fi
  rm -f "$STATE/$1.pid" "$STATE/$1.since"
}

# wait_until SECONDS COMMAND...
wait_until() {
  local deadline=$((SECONDS + $1))
  shift
  until "$@" >/dev/null 2>&1; do
    if [ $SECONDS -ge $deadline ]; then
      echo "$SERVICE: gave up waiting for \`$*\`. The logs are in $STATE." >&2
      return 1
    fi
    sleep 0.1
  done
}

# From below the range that the kernel hands out, or another daemon may get it before its own has started.
free_port() {
  local port
  while port=$((15000 + RANDOM % 15000)); do
    grep -qsx "$port" "$STATE/../ports" || (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null || break
  done
  echo "$port" | tee -a "$STATE/../ports"
}
