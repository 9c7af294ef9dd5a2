/* The main job: to wait until no other installer on this node can still write. */
#pragma once

#include "guard/job/session.h"
#include "guard/policy/installer.h"
#include "guard/policy/settle.h"

struct guard_rules {
	struct claim claim;
	msec_t settle, min_wait;
};

/* What a job adds to the pods' evidence. Both functions are optional. */
struct guard_host {
	/* Passes signs of activity to guard_note(). */
	int (*observe)(void *context, struct error *err);
	/* Fails with FAILURE_BLOCKED while a lock or a hold is in the way. */
	int (*probe)(void *context, struct error *err);
	void *context;
};

/* Set the first three members and zero the rest. With no client in the session, only the host counts. */
struct guard {
	struct session *session;
	struct guard_rules rules;
	struct guard_host host;

	struct pod_watch watch;
	struct installer_list installers; /* as of the last look */
	struct quiet quiet;
	struct error obstacle; /* what the last look found in the way */
	bool names_checked, own_pod_deleted, clear_reported;
};

/* One fresh look: 1 if clear, 0 if `obstacle` is in the way. Being superseded is a failure. */
int guard_look(struct guard *guard, struct error *err);
/* Waits until a fresh look is clear. */
int guard_wait(struct guard *guard, struct error *err);
void guard_report_clear(struct guard *guard);
void guard_note(struct guard *guard, msec_t happened_at, const char *sign);
bool guard_is_settled(const struct guard *guard);
const struct pod *guard_own_pod(const struct guard *guard);
void guard_clear(struct guard *guard);

/* For a installers from any source. Fails as superseded or as blocked, unless it is clear. */
int installer_list_conclude(const struct installer_list *installers, const struct claim *claim,
                            struct report *report, struct error *err);
/* Gives `err` advice on the pod that blocks, if one does. */
bool installer_list_advise(const struct installer_list *installers, struct error *err);
void installer_list_report_clear(const struct installer_list *installers, struct report *report);
