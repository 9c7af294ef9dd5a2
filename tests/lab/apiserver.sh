#!/bin/bash
# A real etcd and kube-apiserver on free loopback ports, with RBAC. Needs no root.
#   apiserver.sh up|down DIR       both; another "up" keeps the data, the keys and the ports
#   apiserver.sh stop|start DIR    the API server alone
# After "up", DIR holds:
#   url, pki/ca.{crt,key}
#   admin.kubeconfig, pki/admin.{crt,key}   group system:masters
#   node.kubeconfig,  pki/node.{crt,key}    user system:node:lab-node
#   guard.kubeconfig, pki/guard.{crt,key}   user guard-cert, with no rights until you bind a role
#   guard.token                             user guard-token, likewise
# The first "up" reads API_ADDRESS (127.0.0.1), API_PORT and API_FLAGS (more flags for the server).
# Each reads LAB_ETCD_QUOTA, in bytes.
# shellcheck source=tests/lab/common.sh
. "$(dirname "$0")/common.sh"
SERVER_NAMES=IP:127.0.0.1,IP:::1,IP:10.96.0.1,DNS:localhost,DNS:kubernetes.default.svc

# Below the ephemeral range, so that no client takes one while its server is stopped.
free_ports() { # COUNT
	local port ports=()
	for port in $(shuf -i 10000-32000 -n 100); do
		grep -qs ":$(printf %04X "$port") " /proc/net/tcp{,6} || ports+=("$port")
		[ ${#ports[@]} -lt "$1" ] || break
	done
	echo "${ports[*]}"
}

choose_settings() {
	local port host=127.0.0.1
	read -r port ETCD_PORT PEER_PORT < <(free_ports 3)
	: "${API_ADDRESS:=127.0.0.1}" "${API_PORT:=$port}" "${API_FLAGS:=}"
	# With WatchList, etcd 3.4 fails the watches that start with no resourceVersion.
	if kubernetes_is_at_least 27; then API_FLAGS="--feature-gates=WatchList=false $API_FLAGS"; fi
	[ "$API_ADDRESS" != ::1 ] || host='[::1]'
	echo "https://$host:$API_PORT" >"$DIR/url"
	declare -p API_ADDRESS API_PORT API_FLAGS ETCD_PORT PEER_PORT >"$DIR/settings"
}

make_key() { openssl ecparam -name prime256v1 -genkey -noout -out "$DIR/pki/$1.key"; }

make_certificate() { # NAME SUBJECT EXTENSION...
	make_key "$1"
	openssl req -x509 -new -key "$DIR/pki/$1.key" -subj "$2" -days 30 -config /dev/null \
		-CA "$DIR/pki/ca.crt" -CAkey "$DIR/pki/ca.key" -out "$DIR/pki/$1.crt" "${@:3}"
}

# The kubeconfig holds everything inline, so that it can be copied into another lab or a pod.
make_user() { # NAME SUBJECT
	make_certificate "$1" "$2" -addext extendedKeyUsage=clientAuth
	cat >"$DIR/$1.kubeconfig" <<-END
		apiVersion: v1
		kind: Config
		current-context: lab
		contexts: [{name: lab, context: {cluster: lab, user: $1}}]
		clusters:
		- name: lab
		  cluster:
		    server: $(<"$DIR/url")
		    certificate-authority-data: $(base64 -w0 "$DIR/pki/ca.crt")
		users:
		- name: $1
		  user:
		    client-certificate-data: $(base64 -w0 "$DIR/pki/$1.crt")
		    client-key-data: $(base64 -w0 "$DIR/pki/$1.key")
	END
}

make_credentials() {
	make_key ca
	openssl req -x509 -new -key "$DIR/pki/ca.key" -subj /CN=lab-ca -days 30 -out "$DIR/pki/ca.crt" \
		-addext keyUsage=critical,keyCertSign
	make_certificate server /CN=kube-apiserver \
		-addext extendedKeyUsage=serverAuth -addext "subjectAltName=$SERVER_NAMES"
	make_key service-accounts
	make_user admin /O=system:masters/CN=admin
	make_user node /O=system:nodes/CN=system:node:lab-node
	make_user guard /CN=guard-cert
	openssl rand -hex 16 | tr -d '\n' >"$DIR/guard.token"
	echo "$(<"$DIR/guard.token"),guard-token,1001" >"$DIR/tokens.csv"
}

serves() { # PATH
	curl -fs --noproxy '*' --max-time 5 --cacert "$DIR/pki/ca.crt" \
		--cert "$DIR/pki/admin.crt" --key "$DIR/pki/admin.key" "$(<"$DIR/url")$1"
}

# The data is scratch, and etcd recovers from its log, so nothing needs a graceful end.
halt() { # NAME
	if alive "$1"; then
		kill -KILL "$(<"$DIR/$1.pid")"
		wait_for 60 ended "$1" || die "$1 does not end"
	fi
	rm -f "$DIR/$1.pid"
}

start_etcd() {
	# shellcheck source=/dev/null
	. "$DIR/settings"
	local clients=http://127.0.0.1:$ETCD_PORT peers=http://127.0.0.1:$PEER_PORT
	# env -i keeps proxies and ETCD_* out. Progress notifications give idle watches their bookmarks.
	spawn etcd env -i "$(command -v etcd)" --name lab --data-dir "$DIR/etcd" --logger zap \
		--experimental-watch-progress-notify-interval=5s --quota-backend-bytes "${LAB_ETCD_QUOTA:-0}" \
		--listen-client-urls "$clients" --advertise-client-urls "$clients" \
		--listen-peer-urls "$peers" --initial-advertise-peer-urls "$peers" --initial-cluster "lab=$peers"
}

lab_start() {
	alive etcd || die "not up: $DIR"
	ended apiserver || return 0
	# shellcheck source=/dev/null
	. "$DIR/settings"
	local pki=$DIR/pki flags
	read -ra flags <<<"$API_FLAGS"
	# ServiceAccount admission is off: no controller manager runs to create the default account.
	spawn apiserver env -i "$(command -v kube-apiserver)" --etcd-servers="http://127.0.0.1:$ETCD_PORT" \
		--bind-address="$API_ADDRESS" --secure-port="$API_PORT" --permit-address-sharing \
		--advertise-address=127.0.0.1 --endpoint-reconciler-type=none \
		--tls-cert-file="$pki/server.crt" --tls-private-key-file="$pki/server.key" \
		--client-ca-file="$pki/ca.crt" --token-auth-file="$DIR/tokens.csv" \
		--authorization-mode=Node,RBAC --enable-admission-plugins=NodeRestriction \
		--disable-admission-plugins=ServiceAccount,TaintNodesByCondition \
		--service-account-issuer="$(<"$DIR/url")" --service-account-key-file="$pki/service-accounts.key" \
		--service-account-signing-key-file="$pki/service-accounts.key" \
		--service-cluster-ip-range=10.96.0.0/24 --allow-privileged \
		"${flags[@]}"
	await apiserver serves /readyz
	await apiserver serves /api/v1/namespaces/default
}

lab_stop() { halt apiserver; }

lab_up() {
	command -v etcd >/dev/null || die "etcd is missing: 'make demo' installs it"
	command -v kube-apiserver >/dev/null || die "kube-apiserver is missing: 'make demo' installs it"
	ended etcd || die "already up: $DIR"
	if [ ! -e "$DIR/tokens.csv" ]; then
		mkdir -p "$DIR/pki"
		choose_settings
		make_credentials
	fi
	start_etcd
	lab_start
	echo "API server ready at $(<"$DIR/url") after ${SECONDS}s"
}

lab_down() {
	halt apiserver
	halt etcd
}

dispatch "$@"
