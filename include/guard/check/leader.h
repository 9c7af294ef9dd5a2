/*
 * Who leads, among the controller managers or the schedulers. Such a program starts its work only once it
 * leads, and reads some of its flags only then, so its probes say little until that moment.
 */
#pragma once

#include "guard/check/api.h"
#include "guard/model/baseline.h"

#define LEADER_CHECK "leader"

enum leadership {
	/* Also for a program that elects no leader, and for a check that was skipped or did not pass before.
	 */
	LEADERSHIP_NOT_SEEN,
	/* This fails the check, but never for certain. The others below pass it. */
	LEADERSHIP_NOBODY,
	LEADERSHIP_OURS,
	/* Another node leads, so nothing has shown that this node's process could. */
	LEADERSHIP_STANDBY,
	/* Leader election is turned off, so the process works from its start. */
	LEADERSHIP_NO_ELECTION,
};

/* What a leader's Lease says. Times are on its holder's wall clock. */
struct leader_lease {
	/* NULL if nobody holds it. */
	const char *holder;
	msec_t acquired, renewed, duration;
};

/* What is remembered between the looks of one change. Zero is a new one. */
struct leader_checker {
	/* Indexed by enum api_route. */
	struct api_link links[2];
	/* The Lease's last renewal, and when we saw that change, on the monotonic clock. Either may be 0. */
	msec_t renewed, renewal_seen;
	/* The result of the latest look. */
	enum leadership leadership;
};

void leader_checker_clear(struct leader_checker *checker);

/*
 * Looks once whether anybody leads, appends the answer, and notes it in the baseline. For a program that is
 * no controller manager or scheduler, these two add nothing. They fail only on a stop signal.
 */
int leader_check_before(struct leader_checker *checker, const struct cluster_target *target,
                        const struct component *program, struct deadline deadline, struct baseline *baseline,
                        struct checks *checks, struct error *err);

/* Looks again, for the new `program`. Its present container `started` at that wall time, which may be 0. */
int leader_check_after(struct leader_checker *checker, const struct cluster_target *target,
                       const struct component *program, msec_t started, struct deadline deadline,
                       const struct baseline *baseline, struct checks *checks, struct error *err);

/* All that leadership_of() judges by. */
struct leader_evidence {
	struct leader_lease lease;
	/* Zero before the change. */
	struct leader_lease before;
	const char *host_name;
	msec_t started;
	/* We have seen the Lease change within its duration. Unlike its times, this needs no clocks to agree.
	 */
	bool seen_renewing;
	msec_t now;
};

/* The pure decision: LEADERSHIP_OURS, LEADERSHIP_STANDBY or LEADERSHIP_NOBODY. */
enum leadership leadership_of(const struct leader_evidence *evidence);
