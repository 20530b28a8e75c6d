#!/usr/bin/env bash
# A private Kubernetes cluster of one node, on loopback. It has no pod network and no registry, so pods use
# the host's network and the image that is loaded here.
# shellcheck source=tests/testbed/lib.sh
. "$(dirname "$0")/lib.sh"

BIN=$CACHE/kubernetes/bin
IMAGE=localhost/wbsweep-test:base
# The kubelet insists on these. It is shown plain files that hold them, and the machine's own stay as they are.
SYSCTLS=(vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000)

cluster() { "$BIN/kubectl" --kubeconfig "$STATE/kubeconfig" --cache-dir "$STATE/cache" --request-timeout 10s "$@"; }
runtime() { ctr --address "$STATE/containerd.sock" --namespace k8s.io "$@"; }
port() { cat "$STATE/$1.port"; }
no_containers() { [ -z "$(runtime tasks ls -q)" ]; }

install_service() {
  apt_install containerd runc openssl
  conda_install kubernetes kubernetes-server kubernetes-client etcd
  build_rootfs
}

configure() {
  local name token
  for name in api etcd peer kubelet; do free_port >"$STATE/$name.port"; done
  umask 077
  token=$(openssl rand -hex 16)
  openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
    -keyout "$STATE/key.pem" -out "$STATE/cert.pem" 2>/dev/null
  echo "$token,admin,admin,system:masters" >"$STATE/tokens.csv"
  mkdir -p "$STATE/cni"
  # No pod uses it, but the node is not ready without one.
  echo '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}' >"$STATE/cni/10-loopback.conf"
  cat >"$STATE/containerd.toml" <<END
version = 2
root = "$STATE/containerd/root"
state = "$STATE/containerd/state"
grpc.address = "$STATE/containerd.sock"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$IMAGE" # its command sleeps, so it can stand for the pause image
restrict_oom_score_adj = true
disable_hugetlb_controller = true
cni.conf_dir = "$STATE/cni"
END
  cat >"$STATE/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 127.0.0.1
port: $(port kubelet)
healthzPort: 0
containerRuntimeEndpoint: unix://$STATE/containerd.sock
authentication: {anonymous: {enabled: false}, webhook: {enabled: false}, x509: {clientCAFile: $STATE/cert.pem}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
makeIPTablesUtilChains: false
protectKernelDefaults: true
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
podLogsDir: $STATE/pod-logs
volumePluginDir: $STATE/plugins
END
  cat >"$STATE/kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$(port api)", certificate-authority: $STATE/cert.pem}}]
users: [{name: admin, user: {token: "$token"}}]
END
}

start_control_plane() {
  local etcd peer
  etcd=http://127.0.0.1:$(port etcd) peer=http://127.0.0.1:$(port peer)
  start_daemon etcd "$BIN/etcd" --data-dir "$STATE/etcd" --unsafe-no-fsync \
    --listen-client-urls "$etcd" --advertise-client-urls "$etcd" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  start_daemon apiserver "$BIN/kube-apiserver" --etcd-servers "$etcd" \
    --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port "$(port api)" \
    --endpoint-reconciler-type none --service-cluster-ip-range 127.99.0.0/24 \
    --tls-cert-file "$STATE/cert.pem" --tls-private-key-file "$STATE/key.pem" \
    --token-auth-file "$STATE/tokens.csv" --authorization-mode RBAC --service-account-issuer test \
    --service-account-key-file "$STATE/key.pem" --service-account-signing-key-file "$STATE/key.pem" \
    --kubelet-client-certificate "$STATE/cert.pem" --kubelet-client-key "$STATE/key.pem" \
    --kubelet-preferred-address-types Hostname
  wait_until 180 cluster get --raw /readyz
  local as_part=(--kubeconfig "$STATE/kubeconfig" --secure-port 0 --leader-elect=false)
  # By default a test's claim may wait 15 s for its volume.
  start_daemon controller "$BIN/kube-controller-manager" "${as_part[@]}" --pvclaimbinder-sync-period 1s \
    --root-ca-file "$STATE/cert.pem" --flex-volume-plugin-dir "$STATE/plugins"
  start_daemon scheduler "$BIN/kube-scheduler" "${as_part[@]}"
}

# The root file system, as an image of one layer.
load_image() {
  ! runtime images ls -q | grep -x "$IMAGE" >/dev/null || return 0
  mkdir -p "$STATE/image"
  ln -sf "$ROOTFS.tar" "$STATE/image/layer.tar"
  cat >"$STATE/image/config.json" <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux",
 "config": {"Env": ["PATH=/usr/local/bin:/usr/bin:/bin"], "Cmd": ["sleep", "infinity"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$ROOTFS.tar" | cut -d' ' -f1)"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$IMAGE\"], \"Layers\": [\"layer.tar\"]}]" \
    >"$STATE/image/manifest.json"
  tar -C "$STATE/image" -hc manifest.json config.json layer.tar | runtime images import -
}

start_node() {
  ! is_running kubelet || return 0
  # All that the node mounts ends with this namespace.
  start_daemon containerd unshare --mount --propagation slave containerd --config "$STATE/containerd.toml"
  wait_until 60 runtime version
  load_image
  local on_node=(nsenter --mount --target "$(cat "$STATE/containerd.pid")") setting file folder
  for setting in "${SYSCTLS[@]}"; do
    file=$STATE/sysctl.$(basename "${setting%=*}")
    echo "${setting#*=}" >"$file"
    "${on_node[@]}" mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  for folder in /var/lib /var/log; do "${on_node[@]}" mount -t tmpfs tmpfs $folder; done # its fixed paths
  start_daemon kubelet "${on_node[@]}" "$BIN/kubelet" --config "$STATE/kubelet.yaml" \
    --kubeconfig "$STATE/kubeconfig" --root-dir "$STATE/kubelet" --cert-dir "$STATE/kubelet-pki" \
    --hostname-override localhost
}

start_service() {
  [ -e "$STATE/kubeconfig" ] || (configure)
  start_control_plane
  start_node
  wait_until 180 cluster get serviceaccount default
  wait_until 180 cluster wait --for condition=Ready node/localhost --timeout 5s
  # GPUs that are not there, for the scheduler to count.
  local gpus='{"example.com/gpu": "4"}'
  cluster patch node localhost --subresource status -p "{\"status\": {\"capacity\": $gpus, \"allocatable\": $gpus}}"
  publish KUBECONFIG "$STATE/kubeconfig"
  publish KUBECTL "$BIN/kubectl"
  publish POD_IMAGE "$IMAGE"
}

stop_service() {
  local daemon task
  for daemon in kubelet scheduler controller apiserver etcd; do stop_daemon $daemon; done
  if is_running containerd; then # containers outlive the kubelet
    for task in $(runtime tasks ls -q); do
      runtime tasks rm --force "$task" >/dev/null 2>&1 || true
      rmdir /sys/fs/cgroup/{,*/}k8s.io/"$task" 2>/dev/null || true
    done
    wait_until 30 no_containers || true
  fi
  stop_daemon containerd
}

main "$@"
