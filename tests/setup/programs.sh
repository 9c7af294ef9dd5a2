# shellcheck shell=bash
# Sourced. Puts the Kubernetes programs on PATH: KUBEBUILDER_ASSETS first, our cache last.
# LAB_KUBERNETES=1.24.3 asks for exactly that version, so its cache then comes first.
KUBERNETES_VERSION=${LAB_KUBERNETES:-1.34.3}
KUBERNETES_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/installer-guard/kubernetes-$KUBERNETES_VERSION
# Our etcd comes before the system's, which is often older. LAB_ETCD=3.4 asks for another release.
ETCD_VERSION=${LAB_ETCD:-3.5}
ETCD_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/installer-guard/etcd-$ETCD_VERSION
export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$ETCD_CACHE/bin:$PATH:$KUBERNETES_CACHE/bin
[ -z "${LAB_ETCD:-}" ] || PATH=$ETCD_CACHE/bin:$PATH
[ -z "${LAB_KUBERNETES:-}" ] || PATH=$KUBERNETES_CACHE/bin:$PATH

is_installed() { # PROGRAM
	if [ "${LAB_KUBERNETES:-}" ]; then [ -x "$KUBERNETES_CACHE/bin/$1" ]; else command -v "$1" >/dev/null; fi
}

kubernetes_is_at_least() { # MINOR
	[ "$(kube-apiserver --version | cut -d. -f2)" -ge "$1" ]
}
