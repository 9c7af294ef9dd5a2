# shellcheck shell=bash
# Sourced by the labs that run containerd and a kubelet, with no network but loopback.
# shellcheck source=tests/lab/namespaces.sh
. "$(dirname "$0")/namespaces.sh"
NODE_IP=10.254.0.1 # the kubelet refuses a loopback address

pack_image() { # NAME TAG COMMAND_JSON: DIR/images/NAME/root becomes DIR/images/NAME.tar, as from "docker save"
	local image=$DIR/images/$1
	tar -C "$image/root" -cf "$image/layer.tar" .
	jq -n --arg layer "sha256:$(sha256sum <"$image/layer.tar" | cut -d' ' -f1)" --argjson command "$3" \
		--arg architecture "$(dpkg --print-architecture)" \
		'{$architecture, os: "linux", config: {Env: ["PATH=/bin"], Cmd: $command},
		  rootfs: {type: "layers", diff_ids: [$layer]}}' >"$image/config.json"
	jq -n --arg tag "localhost/$1:$2" \
		'[{Config: "config.json", RepoTags: [$tag], Layers: ["layer.tar"]}]' >"$image/manifest.json"
	tar -C "$image" -cf "$image.tar" manifest.json config.json layer.tar
	rm -r "$image"
}

make_images() {
	local applet
	mkdir -p "$DIR"/images/{pause,busybox}/root/{bin,tmp}
	cp "$(command -v busybox)" "$DIR/images/pause/root/bin/sleep"
	cp "$(command -v busybox)" "$DIR/images/busybox/root/bin/"
	for applet in $(busybox --list | grep -vx busybox); do
		ln -sf busybox "$DIR/images/busybox/root/bin/$applet"
	done
	pack_image pause lab '["/bin/sleep", "2147483647"]'
	pack_image busybox lab '["/bin/sh"]'
}

configure_containerd() { # SOCKET
	mkdir -p "$DIR/cni"
	# Never invoked, but the node stays NotReady without a network configuration.
	echo '{"cniVersion": "0.3.1", "name": "none", "plugins": [{"type": "loopback"}]}' >"$DIR/cni/none.conflist"
	cat >"$DIR/containerd.toml" <<-END
		version = 2
		root = "$DIR/containerd"
		state = "/run/containerd"
		disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs",
		  "io.containerd.snapshotter.v1.btrfs", "io.containerd.snapshotter.v1.zfs",
		  "io.containerd.snapshotter.v1.devmapper"]
		[grpc]
		address = "$1"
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

configure_kubelet() { # MANIFEST_DIR CA_FILE, and more settings on standard input
	cat >"$DIR/kubelet.yaml" <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		staticPodPath: $1
		authentication: {x509: {clientCAFile: $2}}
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
		$(cat)
		${KUBELET_CONFIG_EXTRA:-}
	END
}

mount_private_directories() {
	local setting copy
	mkdir -p "$DIR"/{sysctl,var/{lib,log}}
	mount -t tmpfs tmpfs /run
	mkdir /run/lock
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

become_node() { # NAME
	assert_unshared
	unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
	hostname "$1"
	ip link set lo up
	ip address add "$NODE_IP/32" dev lo
	mount_private_directories
}

# Also imports the images that have been packed since it last ran.
start_containerd() { # SOCKET
	local image
	containerd --config "$DIR/containerd.toml" >>"$DIR/containerd.log" 2>&1 &
	wait_for 60 ctr -a "$1" version || die "containerd did not start"
	for image in "$DIR"/images/*.tar; do
		[ -e "$image" ] || continue
		ctr -a "$1" -n k8s.io images import "$image"
		rm "$image"
	done
}

pack_program() { # NAME TAG: the program and its libraries become localhost/NAME:TAG
	local root=$DIR/images/$1/root program library
	program=$(command -v "$1") || die "$1 is missing: 'make test' installs it"
	mkdir -p "$root"/{bin,tmp}
	cp "$program" "$root/bin/"
	for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*') /lib*/ld-linux*; do
		[ ! -e "$library" ] || cp --parents --dereference "$library" "$root"
	done
	pack_image "$1" "$2" "[\"$1\"]"
}

# The overlay supplies the mount point, so that the host needs no /etc/kubernetes and gets none.
mount_etc() {
	mount -t overlay overlay -o "lowerdir=/etc,upperdir=$DIR/etc/upper,workdir=$DIR/etc/work" /etc
	mkdir -p /etc/kubernetes
	mount --bind "$DIR/kubernetes" /etc/kubernetes
	rm -f /etc/crictl.yaml
}

# From 1.31 kubeadm probes etcd's /livez and /readyz, but before 3.5.11 etcd has only /health.
patch_etcd_probes() { # ETCD_VERSION
	kubernetes_is_at_least 31 || return 0
	! printf '%s\n' 3.5.11 "$1" | sort --version-sort --check=quiet || return 0
	jq -n '["liveness", "readiness", "startup"] |
		map({op: "replace", path: "/spec/containers/0/\(.)Probe/httpGet/path", value: "/health"})' \
		>"$DIR/kubernetes/patches/etcd+json.json"
}
