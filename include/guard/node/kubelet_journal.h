/* What the kubelet has written to the journal since the node booted. */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/text.h"

/* The end of one process's log. Zero is none. */
struct kubelet_log {
	/* The oldest first. */
	struct strings lines;
	/* The wall-clock times of the first and the last of them. */
	msec_t from, until;
};

/* The log of the last kubelet that has one, leaving aside the process `except`, which may be 0. */
struct kubelet_log kubelet_log_read(int64_t except);
void kubelet_log_clear(struct kubelet_log *log);

/* The kubelet's last error in starting a pod that mentions `subject`, or NULL. The caller frees it. */
char *kubelet_complaint_about(const char *subject);
