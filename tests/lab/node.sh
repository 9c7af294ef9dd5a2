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
# shellcheck source=tests/lab/kubelet.sh
. "$(dirname "$0")/kubelet.sh"
NODE=lab-node
SERVICE_IP=10.96.0.1

lab_inside() {
	become_node "$NODE"
	ip address add "$SERVICE_IP/32" dev lo
	mkdir /run/dbus
	dbus-daemon --session --fork --address=unix:path=/run/dbus/system_bus_socket
	/usr/bin/python3 "$LABS/fake_logind.py" &
	API_ADDRESS=0.0.0.0 API_PORT=443 "$LABS/apiserver.sh" up "$DIR/api"
	wait_for 60 test -s /run/fake-logind.pid || die "the stand-in for logind did not start"
	start_containerd "$DIR/containerd.sock"
	kubelet --config "$DIR/kubelet.yaml" --kubeconfig "$DIR/api/node.kubeconfig" -v 2 \
		--container-runtime-endpoint "unix://$DIR/containerd.sock" \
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
	mkdir -p "$DIR"/{manifests,kubelet}
	make_images
	configure_containerd "$DIR/containerd.sock"
	configure_kubelet "$DIR/manifests" "$DIR/api/pki/ca.crt" <<-END
		podLogsDir: $DIR/var/log/pods # from 1.30, the runtime's log paths then also hold outside the lab
		shutdownGracePeriod: 30s
		shutdownGracePeriodCriticalPods: 10s
	END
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
