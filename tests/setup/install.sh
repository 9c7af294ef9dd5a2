#!/bin/bash
# Says what is missing for a job, then installs that and nothing else. For Debian and Ubuntu.
#   install.sh build|demo|test|lint|coverage...
set -euo pipefail

BUILD=(
	clang gcc libc6-dev make pkg-config protobuf-c-compiler
	libbpf-dev libcurl4-openssl-dev libjsmn-dev libprotobuf-c-dev libssl-dev libsystemd-dev libyaml-dev
)
DEMO=(ca-certificates curl etcd-server openssl)
TEST=(
	git iproute2 jq libcmocka-dev procps python3-pytest python3-pytest-xdist python3-yaml spin strace systemd time
	e2fsprogs libclang-rt-dev libfaketime xfsprogs
	ansible-core bash-completion build-essential debhelper dpkg-dev fakeroot lintian man-db prometheus rpm rpmlint zsh
)
NODE_LAB=(busybox-static containerd dbus etcd-client haproxy nftables python3-dbus python3-gi runc)
LINT=(clang-format clang-tidy flake8 git libcmocka-dev shellcheck)
# The labs run private copies of these daemons; the host's own must stay off.
declare -A SERVICE=([containerd]=containerd.service [etcd-server]=etcd.service [haproxy]=haproxy.service
	[prometheus]=prometheus.service)

as_root() {
	if [ "$EUID" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

# Includes what they provide: Docker's containerd.io, for one, stands for containerd and runc.
installed_packages() {
	dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides}\n' |
		sed -n 's/^installed //p' | tr -s ', ' '\n' | sort -u
}

release_services() {
	as_root rm -f "${drop_ins[@]}"
	as_root systemctl --quiet disable "${services[@]}"
}

hold_services() { # PACKAGE...: keeps their services from starting, now and at the next boot
	local package
	services=() drop_ins=()
	[ -d /run/systemd/system ] || return 0
	for package; do
		[ "${SERVICE[$package]:-}" ] || continue
		services+=("${SERVICE[$package]}")
		drop_ins+=("/run/systemd/system/${SERVICE[$package]}.d/do-not-start.conf")
		trap release_services EXIT
		printf '%s\n' '[Unit]' 'ConditionPathExists=!/' | as_root install -D -m 644 /dev/stdin "${drop_ins[-1]}"
	done
}

install_packages() { # PACKAGE...
	local missing
	if ! command -v dpkg-query >/dev/null; then
		echo "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
		return
	fi
	mapfile -t missing < <(comm -23 <(printf '%s\n' "$@" | sort -u) <(installed_packages))
	[ ${#missing[@]} -gt 0 ] || return 0
	echo "Installing with apt-get, as root: ${missing[*]}"
	as_root apt-get -qq update
	hold_services "${missing[@]}"
	as_root env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq install --no-install-recommends --no-remove "${missing[@]}"
}

packages=("${BUILD[@]}") programs=() wants_etcd=false
for group in "${@:-}"; do
	case $group in
	build) ;;
	lint) packages+=("${LINT[@]}") ;;
	coverage) packages+=(gcovr) ;;
	demo) packages+=("${DEMO[@]}") programs+=(kube-apiserver kubectl) ;;
	test)
		packages+=("${DEMO[@]}" "${TEST[@]}") programs+=(kube-apiserver kubectl) wants_etcd=true
		# Only root can run the labs that have a kubelet.
		[ "$EUID" -ne 0 ] || packages+=("${NODE_LAB[@]}") programs+=(kube{adm,let,-controller-manager,-proxy,-scheduler})
		;;
	*)
		echo "usage: $0 build|demo|test|lint|coverage..." >&2
		exit 2
		;;
	esac
done
install_packages "${packages[@]}"
"$(dirname "$0")/kubernetes.sh" "${programs[@]}"
if $wants_etcd; then "$(dirname "$0")/etcd.sh"; fi
