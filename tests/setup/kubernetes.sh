#!/bin/bash
# Installs those of the named Kubernetes programs that are missing, into the user's cache.
#   kubernetes.sh [kube-apiserver] [kube-controller-manager] [kube-proxy] [kube-scheduler] [kubeadm] [kubectl] [kubelet]
# They come from conda-forge if micromamba is there, else from the official release or the
# mirror of it in KUBERNETES_RELEASE_URL.
set -euo pipefail
# shellcheck source=tests/setup/programs.sh
. "$(dirname "$0")/programs.sh"
RELEASE_URL=${KUBERNETES_RELEASE_URL:-https://dl.k8s.io/release}
declare -A CONDA_PACKAGE=(
	[kube-apiserver]=kubernetes-server [kube-controller-manager]=kubernetes-server [kube-scheduler]=kubernetes-server
	[kubeadm]=kubernetes-node [kubectl]=kubernetes-client [kubelet]=kubernetes-node [kube-proxy]=kubernetes-node
)

from_conda_forge() { # PROGRAM...
	local program packages=() verb=create
	for program; do packages+=("${CONDA_PACKAGE[$program]}=$KUBERNETES_VERSION"); done
	[ ! -d "$KUBERNETES_CACHE/conda/conda-meta" ] || verb=install
	micromamba "$verb" --yes --quiet --prefix "$KUBERNETES_CACHE/conda" \
		--override-channels --channel conda-forge "${packages[@]}"
	for program; do ln -sf "../conda/bin/$program" "$KUBERNETES_CACHE/bin/"; done
}

go_architecture() {
	case $(uname -m) in
	x86_64) echo amd64 ;;
	aarch64) echo arm64 ;;
	*) uname -m ;;
	esac
}

from_release() { # PROGRAM...
	local program url expected
	download=$(mktemp "$KUBERNETES_CACHE/download.XXXXXX")
	trap 'rm -f "$download"' EXIT
	for program; do
		url=$RELEASE_URL/v$KUBERNETES_VERSION/bin/linux/$(go_architecture)/$program
		expected=$(curl -fsSL --retry 3 "$url.sha256")
		curl -fsSL --retry 3 -o "$download" "$url"
		if [ "$(sha256sum <"$download")" != "${expected%% *}  -" ]; then
			echo "$url does not match its published SHA-256 checksum; it was not installed." >&2
			exit 1
		fi
		chmod 755 "$download"
		mv "$download" "$KUBERNETES_CACHE/bin/$program"
	done
}

missing=()
for program; do is_installed "$program" || missing+=("$program"); done
[ ${#missing[@]} -gt 0 ] || exit 0

mkdir -p "$KUBERNETES_CACHE/bin"
if command -v micromamba >/dev/null; then
	echo "Installing ${missing[*]} $KUBERNETES_VERSION from conda-forge into $KUBERNETES_CACHE"
	from_conda_forge "${missing[@]}"
else
	echo "Installing ${missing[*]} $KUBERNETES_VERSION from $RELEASE_URL into $KUBERNETES_CACHE"
	from_release "${missing[@]}"
fi
