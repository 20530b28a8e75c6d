#!/usr/bin/env bash
# NVIDIA's client for Base Command. Each test starts a stand-in service of its own for it.
# shellcheck source=tests/testbed/lib.sh
. "$(dirname "$0")/lib.sh"

install_service() {
  apt_install openssl
  # The last release with Base Command. It does not declare the other three.
  venv_install ngc ngcsdk==4.19.1 six opentelemetry-exporter-otlp-proto-grpc argcomplete
}

start_service() {
  [ -e "$CACHE/ngc/.complete" ] || fail "run $0 install first."
  publish NGC_PYTHON "$CACHE/ngc/bin/python"
}

stop_service() { :; }

main "$@"
