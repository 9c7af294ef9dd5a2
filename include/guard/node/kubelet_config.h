/* Learns where this node's kubelet reads its static pods. */
#pragma once

/*
 * Asks the command line of a kubelet that runs as root and sees the same files as we do, or else the places
 * where kubeadm, Kubespray and OpenShift keep its configuration. NULL if none says. The caller frees it.
 */
char *kubelet_static_pod_path(void);
