/* This node's kubelet as a process: whether it runs, with which flags, and under which name. */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/text.h"

/* Zero is "none runs". */
struct kubelet_process {
	int64_t pid;
	/* How long it has run. */
	msec_t age;
	struct strings arguments;
};

/* Looks for a process of root's in our own PID namespace. That needs no capability. */
struct kubelet_process kubelet_process_find(void);
void kubelet_process_clear(struct kubelet_process *kubelet);
/* The last value of a flag, which is given with its dashes; or NULL. */
const char *kubelet_process_flag(const struct kubelet_process *kubelet, const char *flag);

/* The file that its flag names, else the one of kubeadm or OpenShift. NULL if this machine has none. */
const char *kubelet_kubeconfig(const struct kubelet_process *kubelet);

/* The name in --hostname-override, else in the kubelet's certificate, else NULL. The caller frees it. */
char *kubelet_node_name(const struct kubelet_process *kubelet);
