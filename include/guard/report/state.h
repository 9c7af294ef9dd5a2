/* The states that we report. Names and ids are public, and unit/installer-guard.catalog explains each id. */
#pragma once

#include <stdbool.h>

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
	STATE_COUNT,
};

enum tone {
	TONE_PLAIN,
	TONE_GOOD,
	TONE_PENDING,
	TONE_BAD
};

struct state_info {
	const char *name, *message_id;
	int priority;
	enum tone tone;
};

const struct state_info *state_info(enum state state);
/* The state that ends a run with this exit code. */
enum state state_of_failure(int code);

static inline const char *state_name(enum state state)
{
	return state_info(state)->name;
}

/* Whether the descriptor is a terminal that can move its cursor, and whether it may also show colour. */
bool is_terminal(int fd);
bool has_colour(int fd);
const char *tone_start(enum tone tone);
#define TONE_END "\033[0m"
