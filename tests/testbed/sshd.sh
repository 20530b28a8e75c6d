#!/usr/bin/env bash
# A login node for the Slurm cluster: a private OpenSSH server on loopback, with throw-away keys.
# It publishes a folder with an `ssh` that knows the host `login`, as a user's own configuration would.
# shellcheck source=tests/testbed/lib.sh
. "$(dirname "$0")/lib.sh"

install_service() { apt_install openssh-server openssh-client; }

configure() {
  local port key
  port=$(free_port)
  for key in host client; do [ -e "$STATE/$key" ] || ssh-keygen -q -t ed25519 -N '' -f "$STATE/$key"; done
  mkdir -p "$STATE/bin" /run/sshd
  cat >"$STATE/sshd_config" <<END
ListenAddress 127.0.0.1:$port
HostKey $STATE/host
PidFile none
AuthorizedKeysFile $STATE/client.pub
AllowUsers $WBSWEEP_TEST_SLURM_USER
AuthenticationMethods publickey
# The key lies below a folder that everyone may write to.
StrictModes no
UsePAM no
SetEnv SLURM_CONF=$WBSWEEP_TEST_SLURM_CONF PATH=/usr/bin:/bin:$(dirname "$WBSWEEP_TEST_APPTAINER")
END
  echo "[127.0.0.1]:$port $(cat "$STATE/host.pub")" >"$STATE/known_hosts"
  cat >"$STATE/ssh_config" <<END
Host *
  HostName 127.0.0.1
  Port $port
  User $WBSWEEP_TEST_SLURM_USER
  IdentityFile $STATE/client
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile $STATE/known_hosts
  BatchMode yes
END
  printf '#!/bin/sh\nexec /usr/bin/ssh -F %s "$@"\n' "$STATE/ssh_config" >"$STATE/bin/ssh"
  chmod +x "$STATE/bin/ssh"
}

start_service() {
  settings_of slurm
  is_running sshd || configure
  start_daemon sshd /usr/sbin/sshd -D -e -f "$STATE/sshd_config"
  wait_until 30 "$STATE/bin/ssh" login true
  publish SSH_BIN "$STATE/bin"
}

stop_service() { stop_daemon sshd; }

main "$@"
