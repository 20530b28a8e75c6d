#!/usr/bin/env bash
# A private Docker engine with two images. It has no bridge, so containers use the host's network or none.
# shellcheck source=tests/testbed/lib.sh
. "$(dirname "$0")/lib.sh"

HOST=unix://$STATE/docker.sock
BASE_IMAGE=localhost/wbsweep-test:base
WANDB_IMAGE=localhost/wbsweep-test:wandb
PACKAGES=$CACHE/image-packages
MOUNTS=$STATE/mounts # what a test mounts below this, the engine sees too
CGROUP=wbsweep-test-$(cksum <<<"$STATE" | cut -d' ' -f1)

engine() { docker -H "$HOST" "$@"; }
has_image() { engine image inspect "$1" >/dev/null 2>&1; }

install_service() {
  apt_install docker.io
  build_rootfs
  [ ! -e "$PACKAGES/.complete" ] || return 0
  local version
  version=$(basename "$(readlink "$ROOTFS/usr/bin/python3")")
  rm -rf "$PACKAGES"
  python3 -m pip install -q --disable-pip-version-check --no-warn-conflicts --only-binary :all: \
    --python-version "${version#python}" --target "$PACKAGES/usr/local/lib/$version/dist-packages" \
    wandb numpy pip
  touch "$PACKAGES/.complete"
}

start_engine() {
  ! is_running dockerd || return 0
  [ ! -e /sys/class/net/docker0 ] || fail "another engine runs here, and this one would remove its bridge."
  # Version 20 would otherwise write a key to /etc/docker.
  case $(dockerd --version) in
    *"version 20."*) echo "{\"deprecated-key-path\": \"$STATE/key.json\"}" ;;
    *) echo "{}" ;;
  esac >"$STATE/daemon.json"
  rm -f "$STATE/engine.lock"
  mkdir -p "$MOUNTS"
  mountpoint -q "$MOUNTS" || mount --bind --make-shared "$MOUNTS" "$MOUNTS"
  # The engine's mounts end with its namespace, and a relative cgroup keeps it within the caller's limits.
  start_daemon dockerd unshare --mount --propagation slave dockerd --host "$HOST" \
    --config-file "$STATE/daemon.json" --pidfile "$STATE/engine.lock" \
    --data-root "$STATE/data" --exec-root "$STATE/run" --cgroup-parent "$CGROUP" \
    --bridge none --iptables=false --ip6tables=false --ip-forward=false --ip-masq=false
}

make_images() {
  has_image "$BASE_IMAGE" ||
    engine import -c 'ENV PATH=/usr/local/bin:/usr/bin:/bin' -c 'CMD ["bash"]' "$ROOTFS.tar" "$BASE_IMAGE"
  has_image "$WANDB_IMAGE" && return
  local container
  container=$(engine create --network none "$BASE_IMAGE")
  engine cp "$PACKAGES/usr/local/lib" "$container:/usr/local"
  engine commit "$container" "$WANDB_IMAGE"
  engine rm "$container"
}

start_service() {
  start_engine
  wait_until 60 engine info
  make_images
  publish DOCKER_HOST "$HOST"
  publish MOUNTS "$MOUNTS"
  publish IMAGE "$BASE_IMAGE"
  publish WANDB_IMAGE "$WANDB_IMAGE"
}

stop_service() {
  if is_running dockerd; then
    engine ps --all --quiet | xargs -r docker -H "$HOST" rm --force >/dev/null || true
  fi
  stop_daemon dockerd
  ! mountpoint -q "$MOUNTS" || umount --recursive --lazy "$MOUNTS"
  find /sys/fs/cgroup -depth -type d -path "*/$CGROUP*" -exec rmdir {} + 2>/dev/null || true
}

main "$@"
