#!/bin/bash
# A three-node kubeadm control plane with stacked etcd. Each node has a kubelet, a containerd and namespaces of its
# own. A bridge joins them, in a network namespace that has no way out. Needs root. Keep DIR short.
#   ha.sh up|down DIR               a second "up" keeps all data, so "down" then "up" is a reboot of all nodes
#   ha.sh ready DIR                 waits until each node's API server shows its four mirror pods as Ready
#   ha.sh exec DIR HOST COMMAND...  as root on cp1, cp2 or cp3, or on the load balancer, lb
#   ha.sh pid DIR HOST              the host's first process
#   ha.sh stop DIR NODE             a power cut. The link goes first, so peers get silence. Unsynced writes survive
#   ha.sh start DIR NODE            a boot. If DIR/NODE/before-kubelet exists, it runs before the kubelet does
#   ha.sh cut DIR NODE [PORT]       drops the node's traffic with the others: all of it, or that of one TCP port
#   ha.sh heal DIR NODE
# Node cpN is 10.254.0.N, and its kubelet uses its own API server. admin.conf points at haproxy, 10.254.0.100:6443.
# DIR/NODE is laid out as selfhosted.sh lays out its DIR.
# shellcheck source=tests/lab/kubelet.sh
. "$(dirname "$0")/kubelet.sh"
NODES=(cp1 cp2 cp3)
NETWORK=10.254.0
BALANCER=$NETWORK.100
SOCKET=/run/containerd/containerd.sock
SETTINGS=/etc/kubernetes/kubeadm.yaml

address() { echo "$NETWORK.${1#cp}"; }

need_node() { [[ ${1:-} == cp[123] ]] || die "no such node: '${1:-}'; there are ${NODES[*]}"; }

# The functions that the labs share work on the machine in DIR.
on() { # HOST COMMAND...
	DIR=$DIR/$1 "${@:2}"
}

# The checks are those of kubeadm's guide to high availability.
haproxy_settings() {
	local node
	cat <<-END
		global
		  maxconn 400
		  nbthread 1
		  log stdout format iso local0 notice
		listen kube-apiserver
		  bind $BALANCER:6443
		  mode tcp
		  log global
		  balance roundrobin
		  retries 1
		  option redispatch
		  option httpchk GET /healthz
		  timeout connect 5s
		  timeout client 1h
		  timeout server 1h
	END
	for node in "${NODES[@]}"; do
		echo "  server $node $(address "$node"):6443 check check-ssl verify none"
	done
}

# As after "kubeadm join", each member lists itself and those before it. etcd's timing is relaxed for a busy machine.
kubeadm_settings() { # NODE VERSION ETCD_VERSION
	local node members='' state=existing
	for node in "${NODES[@]:0:${1#cp}}"; do members+=,$node=https://$(address "$node"):2380; done
	[ "$1" != cp1 ] || state=new
	cat <<-END
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: InitConfiguration
		localAPIEndpoint: {advertiseAddress: $(address "$1")}
		nodeRegistration: {name: $1, criSocket: "unix://$SOCKET"}
		patches: {directory: /etc/kubernetes/patches}
		---
		apiVersion: kubeadm.k8s.io/v1beta4
		kind: ClusterConfiguration
		kubernetesVersion: $2
		controlPlaneEndpoint: $BALANCER:6443
		imageRepository: localhost
		encryptionAlgorithm: ECDSA-P256
		etcd:
		  local:
		    imageTag: "$3"
		    extraArgs:
		    - {name: initial-cluster, value: "${members#,}"}
		    - {name: initial-cluster-state, value: $state}
		    - {name: heartbeat-interval, value: "250"}
		    - {name: election-timeout, value: "2500"}
		apiServer: {extraArgs: [{name: feature-gates, value: WatchList=false}]}
		controllerManager: {extraArgs: [{name: flex-volume-plugin-dir, value: /var/lib/kubelet/volume-plugins}]}
	END
}

configure_node() { # NODE VERSION ETCD_VERSION
	mkdir -p "$DIR"/{images,kubernetes/{manifests,patches},etc/{upper,work}}
	ln "$DIR"/../images/*.tar "$DIR/images"
	configure_containerd "$SOCKET"
	configure_kubelet /etc/kubernetes/manifests /etc/kubernetes/pki/ca.crt </dev/null
	kubeadm_settings "$@" >"$DIR/kubernetes/kubeadm.yaml"
	patch_etcd_probes "$3"
}

configure() {
	local version etcd_version program node
	kubernetes_is_at_least 31 || die "needs Kubernetes 1.31 or later"
	version=$(kubelet --version | grep -o 'v[0-9][0-9.]*' | head -n 1)
	etcd_version=$(etcd --version | awk 'NR == 1 {print $3}')
	mkdir -p "$DIR/lb"
	make_images
	pack_program etcd "$etcd_version"
	for program in kube-{apiserver,controller-manager,scheduler}; do pack_program "$program" "$version"; done
	for node in "${NODES[@]}"; do on "$node" configure_node "$node" "$version" "$etcd_version"; done
	rm -r "$DIR/images"
	haproxy_settings >"$DIR/lb/haproxy.cfg"
}

add_member() { # NODE
	local url pki=/etc/kubernetes/pki/etcd
	local etcdctl=(etcdctl --endpoints "https://$(address cp1):2379" --cacert "$pki/ca.crt"
		--cert "$pki/healthcheck-client.crt" --key "$pki/healthcheck-client.key")
	url=https://$(address "$1"):2380
	"${etcdctl[@]}" member list | grep -qF "$url" || "${etcdctl[@]}" member add "$1" --peer-urls "$url"
}

install_node() { # NODE
	[ "$1" = cp1 ] ||
		(cd "$DIR/../cp1/kubernetes" && cp --parents pki/{ca,sa,front-proxy-ca,etcd/ca}.* /etc/kubernetes)
	kubeadm init phase certs all --config "$SETTINGS"
	kubeadm init phase kubeconfig all --config "$SETTINGS"
	kubectl --kubeconfig /etc/kubernetes/kubelet.conf config set-cluster kubernetes --server "https://$NODE_IP:6443"
	kubeadm init phase etcd local --config "$SETTINGS"
	kubeadm init phase control-plane all --config "$SETTINGS"
	[ "$1" = cp1 ] || wait_for 600 add_member "$1" || die "etcd does not take $1 as a member"
	touch "$DIR/installed"
}

be_balancer() {
	assert_unshared
	ip link set lo up
	ip link add name switch up type bridge
	ip address add "$BALANCER/24" dev switch
	touch "$DIR/booted"
	haproxy -db -f "$DIR/haproxy.cfg"
}

be_node() { # NODE
	NODE_IP=$(address "$1")
	become_node "$1"
	wait_for 60 ip link set eth0 up || die "no link to the bridge"
	ip address add "$NODE_IP/24" dev eth0
	mount_etc
	# The nodes share our kernel, but each boot of a real one has an id of its own.
	cat /proc/sys/kernel/random/uuid >"$DIR/sysctl/boot_id"
	mount --bind "$DIR/sysctl/boot_id" /proc/sys/kernel/random/boot_id
	start_containerd "$SOCKET"
	[ -e "$DIR/installed" ] || install_node "$1"
	if [ -e "$DIR/before-kubelet" ]; then
		"$DIR/before-kubelet" || echo "before-kubelet ended with $?"
	fi
	while :; do
		kubelet --config "$DIR/kubelet.yaml" --kubeconfig /etc/kubernetes/kubelet.conf -v 2 \
			--container-runtime-endpoint "unix://$SOCKET" --node-ip "$NODE_IP" >>"$DIR/kubelet.log" 2>&1 &
		touch "$DIR/booted"
		wait $! || sleep 1 # as PID 1, this also reaps orphans
	done
}

# Here DIR is the host's own.
lab_inside() {
	if [ "${DIR##*/}" = lb ]; then be_balancer; else be_node "${DIR##*/}"; fi
}

first_process() { alive init && pgrep -P "$(<"$DIR/init.pid")"; }

lab_pid() { # [HOST]: with none, DIR is the host's own
	if [ $# -gt 0 ]; then on "$1" first_process; else first_process; fi
}

lab_exec() { on "$1" enter --mount --net --pid --uts --ipc --wdns="$PWD" "${@:2}"; }

# Only the network is entered, so that a node's process id means the same as here.
on_bridge() { nsenter --target "$(lab_pid lb)" --net "$@"; }

boot() { # HOST
	on "$1" claim_directory
	on "$1" start_machine
	# A node keeps its hardware address, or its peers' ARP caches would be stale after a boot.
	if [ "$1" != lb ] && wait_for 60 lab_pid "$1"; then
		on_bridge ip link add name "$1" master switch up type veth \
			peer name eth0 address "02:00:00:00:00:0${1#cp}" netns "$(lab_pid "$1")"
	fi
	until [ -e "$DIR/$1/booted" ]; do
		on "$1" alive init || die "$1 did not boot: $(tail "$DIR/$1/init.log")"
		sleep 0.5
	done
}

halt() { # HOST
	if [ "$1" != lb ] && on lb alive init; then on_bridge ip link delete "$1" 2>/dev/null || true; fi
	on "$1" stop_namespaces KILL
	rm -f "$DIR/$1/booted"
}

lab_start() {
	need_node "$@"
	on lb alive init || die "not up: $DIR"
	boot "$1"
}

lab_stop() {
	need_node "$@"
	halt "$1"
}

lab_cut() { # NODE [PORT]
	need_node "$@"
	run "$1" nft -f - <<-END
		table inet cut {
		  chain in { type filter hook input priority 0; }
		  chain out { type filter hook output priority 0; }
		}
		add rule inet cut in iifname eth0 ${2:+tcp dport $2} drop
		add rule inet cut in iifname eth0 ${2:+tcp sport $2} drop
		add rule inet cut out oifname eth0 ${2:+tcp dport $2} drop
		add rule inet cut out oifname eth0 ${2:+tcp sport $2} drop
	END
}

lab_heal() {
	need_node "$@"
	run "$1" nft 'add table inet cut; delete table inet cut'
}

# Asks the node's own API server. admin.conf has no rights until the first "up" has bound its role.
admin() { # NODE KUBECTL_ARGUMENT...
	run "$1" kubectl --kubeconfig /etc/kubernetes/super-admin.conf --server "https://$(address "$1"):6443" \
		--cache-dir "$DIR/kubectl-cache" --request-timeout=15s "${@:2}"
}

# kubectl is slow to start, so it is not run in a tight loop.
eventually() { # COMMAND...
	local end=$((SECONDS + 600))
	until "$@" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$end" ] || die "gave up waiting for: $*; see $DIR/*/kubelet.log and $DIR/*/var/log/pods"
		sleep 2
	done
}

lab_ready() {
	local node
	for node in "${NODES[@]}"; do
		eventually admin "$node" -n kube-system wait --for=condition=Ready --timeout=10s \
			pod/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}-"$node"
	done
}

lab_up() {
	local host
	[ "$EUID" -eq 0 ] || die "needs root"
	[ -e "$DIR/lb/haproxy.cfg" ] || configure
	for host in lb "${NODES[@]}"; do boot "$host"; done
	eventually admin cp1 get "${NODES[@]/#/node/}"
	if [ ! -e "$DIR/joined" ]; then
		eventually run cp1 kubeadm init phase upload-config kubeadm --config "$SETTINGS"
		for host in "${NODES[@]}"; do
			eventually run "$host" kubeadm init phase mark-control-plane --config "$SETTINGS"
		done
		touch "$DIR/joined"
	fi
	lab_ready
	echo "control plane Ready after ${SECONDS}s"
}

lab_down() {
	local host
	for host in "${NODES[@]}" lb; do halt "$host"; done
}

dispatch "$@"
