/* Each write to the Lease is an edit that lease_amend() may apply again, to a newer version. */
#include "guard/job/change/turn.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "guard/base/file.h"

/* What we spend on a write that others can do without, even if our own deadline has passed. */
#define TIME_TO_TELL SECONDS(5)

int turn_open(struct turn *turn, struct session *session, const char *pod, const struct manifest *manifest,
              struct error *err)
{
	struct turn_holder *self = &turn->candidate.self;
	uint64_t word;

	if (getrandom(&word, sizeof word, 0) < 0)
		return fail_errno(err, FAILURE_GENERAL, "cannot get a random number");

	*turn = (struct turn){
	        .session = session,
	        .pod = pod,
	        .address = {.client = session->client,
	                    .namespace = manifest->namespace,
	                    .name = turn_lease_name(manifest->name)},
	        .fence = NEVER,
	};
	snprintf(self->id, sizeof self->id, "%s_%016" PRIx64, session->node, word);
	return 0;
}

static bool holds(const struct turn *turn, const struct turn_lease *lease)
{
	return turn->session && streq(lease->holder.id, turn->candidate.self.id);
}

bool turn_is_ours(const struct turn *turn)
{
	return holds(turn, &turn->lease);
}

void turn_start_fence(struct turn *turn)
{
	turn->fence = boottime_now() + TURN_DURATION;
}

static bool edit_take(struct turn_lease *lease, const void *context)
{
	const struct turn_lease *taken = context;

	if (!streq(lease->version, taken->version))
		return false;
	*lease = *taken;
	return true;
}

int turn_take_over(struct turn *turn, const struct turn_lease *ended, struct deadline deadline,
                   struct error *err)
{
	struct turn_lease taken = *ended;

	taken.holder = turn->candidate.self;
	taken.since = wall_now();
	turn->inherited = (struct turn_lease){0};
	return lease_amend(&turn->address, edit_take, &taken, deadline, &turn->lease, err);
}

static bool edit_mark(struct turn_lease *lease, const void *context)
{
	const struct turn *turn = context;
	bool inherits = turn_is_held(&turn->inherited) && streq(lease->version, turn->inherited.version);

	if (!holds(turn, lease) && !inherits)
		return false;
	/* Word of a failure may come after that turn has passed on. */
	if (turn_forbids(lease, &turn->candidate))
		return false;

	/* Once we have mended the pod, nothing else would tell the others what broke it. */
	if (inherits && turn->service == SERVICE_FAILING &&
	    digest_equal(&lease->mark.manifest, &turn->candidate.live))
		turn_note_failure(lease, "its pod failed, and the manifest was replaced");
	lease->holder = turn->candidate.self;
	lease->since = wall_now();
	lease->mark = turn->mark;
	return true;
}

int turn_mark(struct turn *turn, struct deadline deadline, struct verdict *verdict, struct error *err)
{
	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!turn->mark.is_set)
		return 0;

	if (!turn_is_ours(turn))
		turn->inherited = turn->lease;
	if (lease_amend(&turn->address, edit_mark, turn, deadline, &turn->lease, err) < 0)
		return -1;
	if (turn_is_ours(turn) && digest_equal(&turn->lease.mark.manifest, &turn->mark.manifest))
		return 0;

	verdict_set(verdict, VERDICT_BLOCKED, "our turn was over before we could commit");
	verdict_advise(verdict, "Run again");
	return 0;
}

void turn_word_too_late(struct verdict *verdict)
{
	verdict_set(verdict, VERDICT_BLOCKED,
	            "more than %s have passed since we looked at the peers, so we did not commit",
	            duration_text(TURN_DURATION).text);
	verdict_advise(verdict, "Run again");
}

void turn_judge_commit(const struct turn *turn, const struct snapshot *snapshot, struct verdict *verdict)
{
	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!turn->session)
		return;

	if (boottime_now() >= turn->fence) {
		turn_word_too_late(verdict);
	} else if (!streq(snapshot->live.version.manifest.hex, turn->candidate.live.hex)) {
		verdict_set(verdict, VERDICT_BLOCKED,
		            "the live manifest has changed since we looked at the peers");
		verdict_advise(verdict, "Run again");
	}
}

static void tell(struct turn *turn, lease_edit *edit, const void *context)
{
	struct error problem = {0};

	if (lease_amend(&turn->address, edit, context, deadline_in(TIME_TO_TELL), &turn->lease, &problem) ==
	    0)
		return;
	if (problem.code < FAILURE_SIGNAL)
		report_warning(turn->session->report,
		               "the other nodes must find out for themselves how our turn ended: %s",
		               problem.message);
}

/* A turn that we inherited goes back to its earlier holder, whose commit may still have the pod down. */
static bool edit_give_back(struct turn_lease *lease, const void *context)
{
	const struct turn *turn = context;

	if (!holds(turn, lease))
		return false;
	lease->holder = turn->inherited.holder;
	lease->since = turn->inherited.since;
	lease->mark = turn->inherited.mark;
	return true;
}

/* A commit can fail after its rename, and another run on this node can make the same one. */
static bool may_have_committed(const struct turn *turn)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct error ignored = {0};

	if (!turn->lease.mark.is_set)
		return false;
	return disk_read(turn->session->layout, turn->pod, &disk, &ignored) < 0 ||
	       digest_equal(&disk.snapshot.live.version.manifest, &turn->lease.mark.manifest);
}

void turn_give_back(struct turn *turn)
{
	if (turn_is_ours(turn) && !may_have_committed(turn))
		tell(turn, edit_give_back, turn);
	if (!turn_is_ours(turn))
		turn->inherited = (struct turn_lease){0};
}

static bool edit_confirmed(struct turn_lease *lease, const void *context)
{
	if (!holds(context, lease))
		return false;
	turn_end(lease, TURN_POD_WELL);
	return true;
}

struct going_back {
	const struct turn *turn;
	struct failed_change failure;
	bool has_recovered;
	/* When the old manifest was written again. */
	msec_t at;
};

/* The failure is noted even if the turn has passed on: it may still stop a node. */
static bool edit_went_back(struct turn_lease *lease, const void *context)
{
	const struct going_back *back = context;

	if (is_empty(lease->version))
		return false;
	lease->failure = back->failure;
	if (holds(back->turn, lease) && back->has_recovered) {
		turn_end(lease, TURN_POD_WELL);
	} else if (holds(back->turn, lease)) {
		lease->mark.read_after = back->at;
		lease->mark.on_trial = false;
	}
	return true;
}

void turn_conclude(struct turn *turn, const struct trial_outcome *outcome)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct error ignored = {0};

	if (!turn_is_ours(turn))
		return;
	if (outcome->verdict.kind == VERDICT_OK)
		tell(turn, edit_confirmed, turn);
	if (!version_is_set(&outcome->went_back_to))
		return;

	struct turn_lease noted = turn->lease;
	turn_note_failure(&noted, outcome->verdict.reason);
	struct going_back back = {
	        .turn = turn,
	        .failure = noted.failure,
	        .has_recovered = outcome->recovery == RECOVERY_SEEN,
	        .at = wall_now(),
	};
	if (disk_read(turn->session->layout, turn->pod, &disk, &ignored) == 0 && disk.snapshot.live.exists)
		back.at = modified_at(&disk.snapshot.live.status);
	tell(turn, edit_went_back, &back);
}

void turn_conclude_adopted(struct session *session, const char *pod, const struct digest *manifest,
                           const struct trial_outcome *outcome)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct error ignored = {0};
	struct turn turn = {0};

	/* Most trials have no turn, and their credentials may not even read one. */
	if (!session->client || disk_read(session->layout, pod, &disk, &ignored) < 0)
		return;
	if (!disk.snapshot.live.manifest.name ||
	    turn_open(&turn, session, pod, &disk.snapshot.live.manifest, &ignored) < 0)
		return;
	if (lease_get(&turn.address, deadline_in(TIME_TO_TELL), &turn.lease, &ignored) < 0)
		return;
	if (!turn_holder_is_on(&turn.lease.holder, session->node) ||
	    !digest_equal(&turn.lease.mark.manifest, manifest))
		return;

	turn.candidate.self = turn.lease.holder;
	turn_conclude(&turn, outcome);
}
