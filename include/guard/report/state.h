/* The states that we report. Names and ids are public, and unit/installer-guard.catalog explains each id. */
#pragma once

#include "guard/report/terminal.h"

enum state {
	STATE_WAITING,
	STATE_SETTLING,
	STATE_CLEAR,
	STATE_BLOCKED,
	STATE_SUPERSEDED,
	STATE_INSTALLED,
	STATE_UNCHANGED,
	STATE_READY,
	STATE_UNCONFIRMED,
	STATE_ROLLED_BACK,
	STATE_FAILED,
	STATE_HEALTHY,
	STATE_UNHEALTHY,
	STATE_EVICTED,
	STATE_WOULD_EVICT,
	STATE_PROTECTED,
	STATE_REFUSED,
	STATE_GONE,
	STATE_RELEASED,
	STATE_WOULD_RELEASE,
	STATE_PRUNED,
	STATE_HELD,
	STATE_UNHELD,
	STATE_ADOPTED,
	STATE_STOPPED,
	STATE_REMOVED,
	STATE_WRITTEN,
	STATE_COUNT,
};

struct state_info {
	const char *name;
	const char *message_id;
	int priority; /* as in syslog(3) */
	enum tone tone;
};

const struct state_info *state_info(enum state state);
/* The state that ends a run with this exit code. */
enum state state_of_failure(int code);

static inline const char *state_name(enum state state)
{
	return state_info(state)->name;
}
