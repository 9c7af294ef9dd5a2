#!/bin/bash
# A one-node kubeadm cluster whose etcd, API server, controller manager and scheduler are real static pods,
# in namespaces of its own with no network but loopback. Needs root. Keep DIR short: sockets live in it.
#   selfhosted.sh up|down|pid DIR        a second "up" keeps all data, so "down" then "up" is a reboot
#   selfhosted.sh boot DIR               like "up", but returns once the kubelet is started
#   selfhosted.sh ready DIR              waits until the four mirror pods are Ready
#   selfhosted.sh restart-kubelet DIR
#   selfhosted.sh load-images DIR        adds the images of the Kubernetes in LAB_KUBERNETES, for an upgrade
#   selfhosted.sh exec DIR COMMAND...    as root on the node
# If DIR/before-kubelet exists, each boot runs it after containerd has started, and before the kubelet does.
# Inside, paths are kubeadm's own. /etc/kubernetes is DIR/kubernetes, /var/lib and /var/log are in DIR/var, and
# the rest of /etc is an overlay. kubeadm's settings: /etc/kubernetes/kubeadm.yaml. Logs: DIR/*.log.
# Other pods need hostNetwork, the node cp1 and the image localhost/busybox:lab.
# shellcheck source=tests/lab/kubelet.sh
. "$(dirname "$0")/kubelet.sh"
NODE=cp1
SOCKET=/run/containerd/containerd.sock
SETTINGS=/etc/kubernetes/kubeadm.yaml

# WatchList is off for etcd 3.4. The default plugin directory would be created in the host's /usr.
kubeadm_settings() { # VERSION ETCD_VERSION
	local api=v1beta3 plugins=/var/lib/kubelet/volume-plugins
	if kubernetes_is_at_least 31; then api=v1beta4; fi
	cat <<-END
		apiVersion: kubeadm.k8s.io/$api
		kind: InitConfiguration
		localAPIEndpoint: {advertiseAddress: $NODE_IP}
		nodeRegistration: {name: $NODE, criSocket: "unix://$SOCKET"}
		patches: {directory: /etc/kubernetes/patches}
		---
		apiVersion: kubeadm.k8s.io/$api
		kind: ClusterConfiguration
		kubernetesVersion: $1
		imageRepository: localhost
		etcd: {local: {imageTag: "$2"}}
	END
	if [ $api = v1beta3 ]; then
		echo "controllerManager: {extraArgs: {flex-volume-plugin-dir: $plugins}}"
		return
	fi
	cat <<-END
		encryptionAlgorithm: ECDSA-P256
		apiServer: {extraArgs: [{name: feature-gates, value: WatchList=false}]}
		controllerManager: {extraArgs: [{name: flex-volume-plugin-dir, value: $plugins}]}
	END
}

configure() {
	local version etcd_version program
	version=$(kubelet --version | grep -o 'v[0-9][0-9.]*' | head -n 1)
	etcd_version=$(etcd --version | awk 'NR == 1 {print $3}')
	mkdir -p "$DIR"/{kubernetes/{manifests,patches},etc/{upper,work}}
	make_images
	pack_program etcd "$etcd_version"
	for program in kube-{apiserver,controller-manager,scheduler}; do pack_program "$program" "$version"; done
	configure_containerd "$SOCKET"
	configure_kubelet /etc/kubernetes/manifests /etc/kubernetes/pki/ca.crt </dev/null
	kubeadm_settings "$version" "$etcd_version" >"$DIR/kubernetes/kubeadm.yaml"
	patch_etcd_probes "$etcd_version"
}

lab_inside() {
	become_node "$NODE"
	mount_etc
	start_containerd "$SOCKET"
	if [ ! -e "$DIR/installed" ]; then
		kubeadm init phase certs all --config "$SETTINGS"
		kubeadm init phase kubeconfig all --config "$SETTINGS"
		kubeadm init phase etcd local --config "$SETTINGS"
		kubeadm init phase control-plane all --config "$SETTINGS"
		touch "$DIR/installed"
	fi
	if [ -e "$DIR/before-kubelet" ]; then
		"$DIR/before-kubelet" || echo "before-kubelet ended with $?"
	fi
	while :; do
		kubelet --config "$DIR/kubelet.yaml" --kubeconfig /etc/kubernetes/kubelet.conf -v 2 \
			--container-runtime-endpoint "unix://$SOCKET" --node-ip "$NODE_IP" >>"$DIR/kubelet.log" 2>&1 &
		echo $! >/run/kubelet.pid
		touch "$DIR/booted"
		wait $! || sleep 1 # as PID 1, this also reaps orphans
	done
}

lab_exec() { enter --mount --net --pid --uts --ipc --wdns="$PWD" "$@"; }

lab_load-images() {
	local version program
	version=$(kube-apiserver --version | grep -o 'v[0-9][0-9.]*' | head -n 1)
	for program in kube-{apiserver,controller-manager,scheduler}; do
		pack_program "$program" "$version"
		run ctr -a "$SOCKET" -n k8s.io images import "$DIR/images/$program.tar"
		rm "$DIR/images/$program.tar"
	done
}

lab_restart-kubelet() { lab_exec pkill --pidfile /run/kubelet.pid; }

# From 1.29, admin.conf has no rights until the first "up" has bound its role.
admin() {
	local file=super-admin.conf
	[ -e "$DIR/kubernetes/$file" ] || file=admin.conf
	run kubectl --kubeconfig "/etc/kubernetes/$file" --cache-dir "$DIR/kubectl-cache" "$@"
}

lab_boot() {
	claim_directory
	[ -e "$DIR/installed" ] || configure
	start_machine
	await init test -e "$DIR/booted"
}

lab_ready() {
	await init admin -n kube-system wait --for=condition=Ready --timeout=10s \
		pod/{etcd,kube-apiserver,kube-controller-manager,kube-scheduler}-"$NODE"
}

lab_up() {
	lab_boot
	await init admin get --request-timeout=5s "node/$NODE"
	if [ ! -e "$DIR/joined" ]; then # this also gives admin.conf its rights
		run kubeadm init phase upload-config kubeadm --config "$SETTINGS" >>"$DIR/init.log" 2>&1
		run kubeadm init phase mark-control-plane --config "$SETTINGS" >>"$DIR/init.log" 2>&1
		touch "$DIR/joined"
	fi
	lab_ready
	echo "control plane Ready after ${SECONDS}s"
}

lab_down() {
	stop_namespaces KILL
	rm -f "$DIR/booted"
}

dispatch "$@"
