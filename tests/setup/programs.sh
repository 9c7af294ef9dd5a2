# shellcheck shell=bash
# Sourced. Puts the Kubernetes programs on PATH: KUBEBUILDER_ASSETS first, our cache last.
KUBERNETES_VERSION=1.34.3
KUBERNETES_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/installer-guard/kubernetes-$KUBERNETES_VERSION
export PATH=${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$KUBERNETES_CACHE/bin
