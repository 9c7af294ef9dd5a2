/* An admin's request that installers and pruners leave a static pod alone. */
#pragma once

#include "guard/base/clock.h"
#include "guard/store/store.h"

#define HOLD_SUFFIX ".hold"

struct hold {
	char *reason; /* NULL if there is no hold */
	msec_t since;
};

/* Leaves `hold` alone if there is none. Fails on a file that it cannot read, which may be a hold. */
int hold_read(const struct store *store, const char *pod, struct hold *hold, struct error *err);
/* Makes `held` VERDICT_BLOCKED if the pod is on hold, and VERDICT_OK if it is not. */
int hold_judge(const struct store *store, const char *pod, struct verdict *held, struct error *err);
/* Under the lock. A NULL reason lifts the hold. */
int hold_write(struct store *store, const char *pod, const char *reason, struct error *err);
void hold_clear(struct hold *hold);
