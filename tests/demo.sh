#!/bin/bash
# The guard at work against a real etcd and kube-apiserver on loopback. Fails if it misbehaves.
#   demo.sh PROGRAM
set -euo pipefail
TESTS=$(dirname "$(realpath "$0")")
PROGRAM=$(realpath "${1:?usage: $0 PROGRAM}")
# shellcheck source=tests/setup/programs.sh
. "$TESTS/setup/programs.sh"
SCRATCH=$(mktemp -d -t guard-demo.XXXXXX)
export KUBECONFIG=$SCRATCH/lab/admin.kubeconfig KUBECACHEDIR=$SCRATCH/cache NODE_NAME=master-0
export CONTAINER_RUNTIME_ENDPOINT=none
export no_proxy=127.0.0.1 NO_PROXY=127.0.0.1
unset POD_NAME
BOLD='' PLAIN=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then BOLD=$'\e[1m' PLAIN=$'\e[0m'; fi

clean_up() {
	trap '' INT TERM
	jobs -pr | xargs -r kill
	"$TESTS/lab/apiserver.sh" down "$SCRATCH/lab"
	rm -rf "$SCRATCH"
}

say() { printf '\n%s%s%s\n' "$BOLD" "$*" "$PLAIN"; }

fail() {
	echo "The demo failed: $*" >&2
	exit 1
}

show() { echo "\$ installer-guard $*"; }

expect() { # EXIT_CODE ARGUMENT...
	local code=0
	show "${@:2}"
	"$PROGRAM" "${@:2}" || code=$?
	echo "(exit $code)"
	[ "$code" -eq "$1" ] || fail "expected exit $1"
}

create() { kubectl create "$@" >/dev/null; }

# No kubelet runs here, so the demo reports each status as one would.
set_status() { # REVISION STATUS_JSON
	kubectl patch pod "installer-$1-$NODE_NAME" --subresource=status --type=merge \
		--patch "{\"status\": $2}" >/dev/null
}

set_state() { # REVISION PHASE CONTAINER_STATE_JSON
	set_status "$1" "{\"phase\": \"$2\", \"containerStatuses\": [{\"name\": \"installer\", \"state\": $3}]}"
}

add_installer() { # REVISION
	create -f - <<-END
		apiVersion: v1
		kind: Pod
		metadata: {name: installer-$1-$NODE_NAME, labels: {app: installer}}
		spec: {nodeName: $NODE_NAME, restartPolicy: Never, containers: [{name: installer, image: installer}]}
	END
}

start_cluster() {
	say "Starting etcd and kube-apiserver on loopback."
	"$TESTS/lab/apiserver.sh" up "$SCRATCH/lab"
	create -f - <<-END
		apiVersion: v1
		kind: Node
		metadata: {name: $NODE_NAME}
	END
}

pass_a_rejected_pod() {
	say "1. The kubelet rejected installer 5 during a shutdown. It has no container statuses, and never will."
	add_installer 5
	set_status 5 '{"phase": "Failed", "reason": "NodeShutdown", "message": "The node is shutting down."}'
	kubectl get pods
	expect 0 check --revision 7
}

wait_for_a_running_pod() {
	local waiter arguments=(wait --revision 7 --settle 2s --timeout 30s)
	say "2. Installer 6 is still running, so revision 7 has to wait."
	add_installer 6
	set_state 6 Running '{"running": {}}'
	expect 3 check --revision 7
	show "${arguments[@]}"
	"$PROGRAM" "${arguments[@]}" > >(cat) 2>&1 & # piped, so that no live line mixes with ours
	waiter=$!
	sleep 3
	kill -0 "$waiter" 2>/dev/null || fail "the guard did not wait for installer 6"

	say "3. Installer 6 ends. The guard lets the node settle, and goes on."
	set_state 6 Succeeded '{"terminated": {"exitCode": 0, "reason": "Completed"}}'
	wait "$waiter" || fail "the guard ended with exit $?"
	echo "(exit 0)"
}

install_a_revision() {
	say "4. Revision 7 goes onto the node's disk, here a scratch directory."
	create configmap etcd-pod-7 --from-file=pod.yaml=/dev/stdin <<-END
		apiVersion: v1
		kind: Pod
		metadata: {name: etcd, namespace: default, labels: {revision: "REVISION"}}
		spec: {containers: [{name: etcd, image: etcd, args: [--name=NODE_NAME]}]}
	END
	create configmap config-7 --from-literal=config.yaml='name: NODE_NAME'
	create secret generic serving-cert-7 --from-literal=tls.key=not-a-real-key
	mkdir -p "$SCRATCH"/node/{manifests,resources}
	cd "$SCRATCH/node"
	expect 0 install --revision 7 --namespace default --pod etcd-pod --configmaps etcd-pod,config \
		--secrets serving-cert --resource-dir resources --pod-manifest-dir manifests --settle 2s
	find manifests resources/etcd-pod-7 -type f -printf '%M %p\n' | sort -k 2
	grep -q -- "--name=$NODE_NAME" manifests/etcd-pod.yaml || fail "the manifest is not live"
	[ "$(<resources/etcd-pod-7/secrets/serving-cert/tls.key)" = not-a-real-key ] || fail "the secret differs"
}

refuse_a_typo() {
	say "5. For one misspelt word the kubelet would stop etcd, and say why only in its own log."
	cat >etcd.yaml <<-END
		apiVersion: v1
		kind: Pod
		metadata: {name: etcd, namespace: default}
		spec:
		  containers:
		  - {name: etcd, image: etcd, imagePullPolicy: IfNotPresnt}
	END
	expect 2 apply etcd.yaml --resource-dir resources --pod-manifest-dir manifests
	! grep -q IfNotPresnt manifests/etcd-pod.yaml || fail "the typo is live"
}

trap clean_up EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
start_cluster
pass_a_rejected_pod
wait_for_a_running_pod
install_a_revision
refuse_a_typo
say "Done in ${SECONDS}s. Stopping the servers and removing their files."
