/* The settings of the container runtime that must suit the node. */
#pragma once

#include "guard/node/runtime.h"

/* Each is NULL if the runtime does not tell. */
struct runtime_settings {
	char *pause_image;
	/* "systemd" or "cgroupfs". It is also NULL if the kubelet can ask the runtime, and so cannot differ.
	 */
	const char *cgroup_driver;
};

/* Fails only on a signal. */
int runtime_read_settings(const struct runtime *runtime, msec_t deadline, struct runtime_settings *settings,
                          struct error *err);
void runtime_settings_clear(struct runtime_settings *settings);
