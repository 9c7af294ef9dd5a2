#!/bin/bash
# A one-node cluster (etcd, kube-apiserver, containerd, runc, kubelet) in namespaces of its own,
# with no network but loopback. Needs root. Keep DIR short: sockets live in it.
#   node.sh up|down|pid DIR
#   node.sh exec DIR COMMAND...    with KUBECONFIG (admin) and CONTAINERD_ADDRESS set
#   node.sh stop|start DIR         the API server alone
#   node.sh shutdown|resume DIR    tell the kubelet that the node is shutting down, or no longer is
# Static pods: DIR/manifests. Credentials: DIR/api (see apiserver.sh). Logs: DIR/*.log.
# A pod needs hostNetwork, the node lab-node and the image localhost/busybox:lab.
# The API server also answers at the address that the kubelet gives to pods.
# shellcheck source=tests/lab/namespaces.sh
. "$(dirname "$0")/namespaces.sh"
NODE=lab-node
NODE_IP=10.254.0.1 # the kubelet refuses a loopback address
SERVICE_IP=10.96.0.1

pack_image() { # NAME COMMAND_JSON: DIR/images/NAME/root becomes DIR/images/NAME.tar, as from "docker save"
	local image=$DIR/images/$1
	tar -C "$image/root" -cf "$image/layer.tar" .
	jq -n --arg layer "sha256:$(sha256sum <"$image/layer.tar" | cut -d' ' -f1)" --argjson command "$2" \
		--arg architecture "$(dpkg --print-architecture)" \
		'{$architecture, os: "linux", config: {Env: ["PATH=/bin"], Cmd: $command},
		  rootfs: {type: "layers", diff_ids: [$layer]}}' >"$image/config.json"
	jq -n --arg tag "localhost/$1:lab" \
		'[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >"$image/manifest.json"
	tar -C "$image" -cf "$image.tar" manifest.json config.json layer.tar
}

make_images() {
	local applet
	mkdir -p "$DIR"/images/{pause,busybox}/root/{bin,tmp}
	cp "$(command -v busybox)" "$DIR/images/pause/root/bin/sleep"
	cp "$(command -v busybox)" "$DIR/images/busybox/root/bin/"
	for applet in $(busybox --list | grep -vx busybox); do
		ln -sf busybox "$DIR/images/busybox/root/bin/$applet"
	done
	pack_image pause '["/bin/sleep", "2147483647"]'
	pack_image busybox '["/bin/sh"]'
}

configure_containerd() {
	# Never invoked, but the node stays NotReady without a network configuration.
	echo '{"cniVersion": "0.3.1", "name": "none", "plugins": [{"type": "loopback"}]}' >"$DIR/cni/none.conflist"
	cat >"$DIR/containerd.toml" <<-END
		version = 2
		root = "$DIR/containerd"
		state = "$DIR/state"
		disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
		  "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.zfs",
		  "io.containerd.snapshotter.v1.devmapper"]
		[grpc]
		address = "$DIR/containerd.sock"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pause:lab"
		restrict_oom_score_adj = true # a lower score needs CAP_SYS_RESOURCE
		disable_cgroup = true         # our cgroup has no controllers
		disable_apparmor = true
		[plugins."io.containerd.grpc.v1.cri".cni]
		conf_dir = "$DIR/cni"
		bin_dir = "$DIR/cni"
	END
}

configure_kubelet() {
	cat >"$DIR/kubelet.yaml" <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		containerRuntimeEndpoint: unix://$DIR/containerd.sock
		staticPodPath: $DIR/manifests
		address: 127.0.0.1
		authentication: {x509: {clientCAFile: $DIR/api/pki/ca.crt}}
		resolvConf: ""
		volumePluginDir: $DIR/kubelet/volume-plugins
		cgroupDriver: cgroupfs
		cgroupsPerQOS: false
		enforceNodeAllocatable: []
		oomScoreAdj: 0
		failSwapOn: false
		makeIPTablesUtilChains: false
		protectKernelDefaults: true # fail rather than write a host-wide sysctl
		imageGCHighThresholdPercent: 100 # a collected image could not be pulled again
		evictionHard: {nodefs.available: "0%"}
		shutdownGracePeriod: 30s
		shutdownGracePeriodCriticalPods: 10s
		${KUBELET_CONFIG_EXTRA:-}
	END
}

mount_private_directories() {
	local setting copy
	mount -t tmpfs tmpfs /run
	mount --bind "$DIR/var/lib" /var/lib # the kubelet hard-codes paths under both
	mount --bind "$DIR/var/log" /var/log
	mount -t sysfs -o ro sysfs /sys
	mount -t cgroup2 cgroup2 /sys/fs/cgroup
	# The kubelet insists on these host-wide settings. Show it private copies instead of changing them.
	for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
		kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
		copy=$DIR/sysctl/${setting//\//.}
		echo "${setting#*=}" >"$copy"
		mount --bind "$copy" "/proc/sys/${setting%=*}"
	done
	mount --make-rshared / # new peer groups: unshare has already cut us off from the host's
}

lab_inside() {
	local image
	assert_unshared
	unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
	hostname "$NODE"
	ip link set lo up
	ip address add "$NODE_IP/32" dev lo
	ip address add "$SERVICE_IP/32" dev lo
	mount_private_directories
	mkdir /run/dbus /run/lock
	dbus-daemon --session --fork --address=unix:path=/run/dbus/system_bus_socket
	/usr/bin/python3 "$LABS/fake_logind.py" &
	containerd --config "$DIR/containerd.toml" >"$DIR/containerd.log" 2>&1 &
	API_ADDRESS=0.0.0.0 API_PORT=443 "$LABS/apiserver.sh" up "$DIR/api"
	wait_for 60 test -s /run/fake-logind.pid || die "the stand-in for logind did not start"
	wait_for 60 test -S "$DIR/containerd.sock" || die "containerd did not start"
	for image in "$DIR"/images/*.tar; do ctr -a "$DIR/containerd.sock" -n k8s.io images import "$image"; done
	kubelet --config "$DIR/kubelet.yaml" --kubeconfig "$DIR/api/node.kubeconfig" -v 2 \
		--root-dir "$DIR/kubelet" --cert-dir "$DIR/kubelet/pki" --node-ip "$NODE_IP" >"$DIR/kubelet.log" 2>&1 &
	wait $! # as PID 1, this also reaps orphans
}

lab_exec() {
	enter --mount --net --pid --uts --ipc --wdns="$PWD" env KUBECACHEDIR="$DIR/kubectl-cache" \
		KUBECONFIG="$DIR/api/admin.kubeconfig" CONTAINERD_ADDRESS="$DIR/containerd.sock" "$@"
}

lab_stop() { lab_exec "$LABS/apiserver.sh" stop "$DIR/api"; }

lab_start() { lab_exec "$LABS/apiserver.sh" start "$DIR/api"; }

lab_shutdown() { lab_exec pkill -USR1 --pidfile /run/fake-logind.pid; }

lab_resume() { lab_exec pkill -USR2 --pidfile /run/fake-logind.pid; }

lab_up() {
	claim_directory
	mkdir -p "$DIR"/{manifests,sysctl,cni,kubelet,var/{lib,log}}
	make_images
	configure_containerd
	configure_kubelet
	start_machine
	await init test -S "$DIR/kubelet/pod-resources/kubelet.sock"
	await init run kubectl wait --for=condition=Ready "node/$NODE" --timeout=10s
	echo "node $NODE Ready after ${SECONDS}s"
}

lab_down() {
	stop_namespaces KILL
	rm -f "$DIR"/{containerd.sock,kubelet/pod-resources/kubelet.sock} "$DIR"/api/*.pid
}

dispatch "$@"
