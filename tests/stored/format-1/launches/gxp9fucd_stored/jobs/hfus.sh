#!/bin/sh
# One job of the launch gxp9fucd_stored. Its argument is the job's name.
set -e
launch=/home/researcher/project/.wbsweep/gxp9fucd_stored

agent() {
  task=$1
  shift
  for python in /usr/bin/python3 ""; do
    if command -v "$python" >/dev/null; then
      exec "$python" -S /home/researcher/project/.wbsweep/agents/229626f841500158.pyz "$task" "$launch" hfus "${WBSWEEP_JOB#*/}" "$@"
    fi
  done
  echo 'wbsweep: there is no Python (/usr/bin/python3) in this job. Install Python 3.8 or later there, or give its path in the python setting.' >&2
  exit 3
}
case $1 in
--run) agent run "$WBSWEEP_SOURCE" ;;
--serve) agent serve "$2" "$3" ;;
esac

export WBSWEEP_JOB=gxp9fucd_stored/"$1"

fetch_code() {
  (
    fail() { printf 'wbsweep: %s\n' "$*" >&2; exit 1; }
    archive=/home/researcher/project/.wbsweep/snapshots/227cdbd72ecef52b279583f46b221b89e19bbe35ec10de6403732573832e24f9.tar
    checksum=227cdbd72ecef52b279583f46b221b89e19bbe35ec10de6403732573832e24f9
    [ -r "$archive" ] || fail "Cannot read the snapshot $archive. Jobs must be able to reach runs_dir."
    command -v tar >/dev/null || fail "tar is not installed here, and the snapshot needs it."
    if command -v openssl >/dev/null; then set -- openssl dgst -sha256 -r
    elif command -v sha256sum >/dev/null; then set -- sha256sum
    elif command -v shasum >/dev/null; then set -- shasum -a 256
    else fail "One of openssl, sha256sum and shasum is needed to verify the snapshot."; fi
    # Verified while it is unpacked: nothing uses the folder unless both succeed.
    (cd "${into:?}" && exec tar -xmof -) <"$archive" &
    found=$("$@" <"$archive") || found=
    unpacked=yes
    wait "$!" || unpacked=
    [ "$found" ] || fail "$1 could not verify the snapshot $archive."
    [ "${found%% *}" = "$checksum" ] ||
      fail "The snapshot $archive is damaged. Delete it, and wbsweep resume makes it again."
    [ "$unpacked" ] || fail "Could not unpack the snapshot into $into."
  )
}
if [ ! -e "$launch/code" ]; then
  into=$launch/code.$1
  rm -rf "$into"
  mkdir -p "$into"
  fetch_code
  find "$into" -type f -exec chmod a-w {} +
  # The first job to get here publishes its copy.
  ln -sn "code.$1" "$launch/code" 2>/dev/null || rm -rf "$into"
fi
agent run "$launch/code"
