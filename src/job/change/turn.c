/* Each write to the Lease is an edit that lease_amend() may apply again, to a newer version. */
#include "guard/job/change/turn.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "guard/base/file.h"
#include "guard/base/loop.h"
#include "guard/node/control_plane.h"
#include "guard/observe/api_servers.h"

/* What we spend on a write that others can do without, even if our own deadline has passed. */
#define TIME_TO_TELL SECONDS(5)
/* A load balancer may need this long to settle, and without our word the others would wait out the trial. */
#define TIME_TO_FREE SECONDS(30)
/* An API server stays down for 10 to 15 s after its etcd is ready, and longer if it has crashed meanwhile. */
#define TIME_TO_SERVE SECONDS(90)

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
	        .program = program_of(manifest),
	        .own.address = {.client = session->client,
	                        .namespace = manifest->namespace,
	                        .name = turn_lease_name(manifest->name)},
	        .fence = NEVER,
	};
	snprintf(self->id, sizeof self->id, "%s_%016" PRIx64, session->node, word);
	return 0;
}

void turn_read_sibling(const struct turn *turn, const char *namespace, struct manifest *sibling)
{
	if (!turn_is_shared(turn))
		return;

	AUTO(control_plane_clear)
	struct control_plane plane = control_plane_read(turn->session->layout->manifest_dir);
	struct manifest *other =
	        &plane.manifests[turn->program == PROGRAM_ETCD ? PROGRAM_API_SERVER : PROGRAM_ETCD];

	if (other->name && streq(other->namespace, namespace) &&
	    !streq(turn_lease_name(other->name).text, turn->own.address.name.text))
		*sibling = TAKE(*other);
}

static bool holds(const struct turn *turn, const struct turn_lease *lease)
{
	return turn->session && streq(lease->holder.id, turn->candidate.self.id);
}

bool turn_holds(const struct turn *turn, const struct turn_seat *seat)
{
	return holds(turn, &seat->lease);
}

/* An earlier run on this node may have left its reservation, and that passes on with its turn. */
static bool holds_sibling(const struct turn *turn, const struct turn_lease *lease)
{
	return holds(turn, lease) ||
	       (lease->mark.is_reservation && turn_holder_is_on(&lease->holder, turn->session->node));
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

int turn_take_over(struct turn *turn, struct turn_seat *seat, const struct turn_lease *ended,
                   struct deadline deadline, struct error *err)
{
	struct turn_lease taken = *ended;

	taken.holder = turn->candidate.self;
	taken.since = wall_now();
	if (seat == &turn->own)
		turn->inherited = (struct turn_lease){0};
	return lease_amend(&seat->address, edit_take, &taken, deadline, &seat->lease, err);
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

	/* Once we have repaired the pod, nothing else would tell the others what broke it. */
	if (inherits && turn->service == POD_FAILING &&
	    digest_equal(&lease->mark.manifest, &turn->candidate.live))
		turn_note_failure(lease, "its pod failed, and the manifest was replaced");
	lease->holder = turn->candidate.self;
	lease->since = wall_now();
	lease->mark = turn->mark;
	return true;
}

/*
 * Release 0.2 sees a change to the other pod that never shows, and waits for 75 s and two heartbeats. With
 * `read_after`, it does not take a restart of that pod for a rollback.
 */
static bool edit_reserve(struct turn_lease *lease, const void *context)
{
	const struct turn *turn = context;

	if (!holds(turn, lease))
		return false;
	lease->mark = (struct turn_mark){.is_set = true, .is_reservation = true, .read_after = wall_now()};
	return true;
}

int turn_mark(struct turn *turn, struct deadline deadline, struct verdict *verdict, struct error *err)
{
	struct turn_seat *own = &turn->own, *sibling = &turn->sibling;
	bool reserves = turn_holds(turn, sibling);
	struct error problem = {0};

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (!turn->mark.is_set)
		return 0;

	if (!turn_holds(turn, own))
		turn->inherited = own->lease;
	if (lease_amend(&own->address, edit_mark, turn, deadline, &own->lease, &problem) < 0) {
		/* A repair marks the turn only as a courtesy. */
		if (turn->candidate.pod_is_down && error_is_full_etcd(&problem))
			return 0;
		*err = problem;
		return -1;
	}
	bool is_marked =
	        turn_holds(turn, own) && digest_equal(&own->lease.mark.manifest, &turn->mark.manifest);
	if (is_marked && reserves &&
	    lease_amend(&sibling->address, edit_reserve, turn, deadline, &sibling->lease, err) < 0)
		return -1;
	if (is_marked && reserves == turn_holds(turn, sibling))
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

static void tell_within(msec_t patience, struct turn *turn, struct turn_seat *seat, lease_edit *edit,
                        const void *context)
{
	struct error problem = {0};

	if (lease_amend(&seat->address, edit, context, deadline_in(patience), &seat->lease, &problem) == 0)
		return;
	if (problem.code < FAILURE_SIGNAL)
		report_warning(turn->session->report,
		               "the other nodes must find out for themselves how the turn ended: %s",
		               problem.message);
}

static void tell(struct turn *turn, struct turn_seat *seat, lease_edit *edit, const void *context)
{
	tell_within(TIME_TO_TELL, turn, seat, edit, context);
}

void turn_write_end(struct turn *turn, struct turn_seat *seat, const struct turn_lease *ended)
{
	tell(turn, seat, edit_take, ended);
}

static bool edit_free_sibling(struct turn_lease *lease, const void *context)
{
	if (!holds_sibling(context, lease))
		return false;
	turn_end(lease, TURN_LAPSED);
	return true;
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

	if (!turn->own.lease.mark.is_set || turn->interrupts)
		return false;
	return disk_read(turn->session->layout, turn->pod, &disk, &ignored) < 0 ||
	       digest_equal(&disk.snapshot.live.version.manifest, &turn->own.lease.mark.manifest);
}

void turn_give_back(struct turn *turn)
{
	if (turn_holds(turn, &turn->own) && may_have_committed(turn))
		return;

	if (turn_holds(turn, &turn->own))
		tell(turn, &turn->own, edit_give_back, turn);
	if (!turn_holds(turn, &turn->own))
		turn->inherited = (struct turn_lease){0};
	if (turn_holds(turn, &turn->sibling))
		tell(turn, &turn->sibling, edit_free_sibling, turn);
}

/* How a trial ended. */
struct conclusion {
	const struct turn *turn;
	/* When the old manifest was written again, or 0. */
	msec_t went_back_at;
	/* Its holder is empty unless the change is to blame. */
	struct failed_change failure;
	bool was_confirmed;
	/* The pod is well, and the node's API server serves. */
	bool is_over;
};

/* The failure is noted even if the turn has passed on: it may still stop a node. */
static bool edit_conclude(struct turn_lease *lease, const void *context)
{
	const struct conclusion *conclusion = context;
	bool has_failed = !is_empty(conclusion->failure.holder.id) && !is_empty(lease->version);

	if (has_failed)
		turn_add_failure(lease, &conclusion->failure);
	if (!holds(conclusion->turn, lease))
		return has_failed;

	lease->mark.on_trial = false;
	if (conclusion->was_confirmed)
		turn_note_success(lease);
	if (conclusion->went_back_at) {
		lease->mark.read_after = conclusion->went_back_at;
		/* The pod that comes next says nothing in favour of the change. */
		lease->mark.change = (struct change_id){0};
	}
	if (conclusion->is_over)
		turn_end(lease, TURN_POD_WELL);
	return true;
}

/* A restart of etcd takes the node's API server down with it. A stop signal ends the wait. */
static bool await_api_server(struct turn *turn, msec_t patience)
{
	AUTO(manifest_clear) struct manifest manifest = {0};
	AUTO(api_servers_clear) struct api_servers servers = {0};
	const struct deadline deadline = deadline_in(patience);
	struct report *report = turn->session->report;
	struct error ignored = {0};

	if (!turn->awaits_api_server)
		return true;
	turn_read_sibling(turn, turn->own.address.namespace, &manifest);
	if (!manifest.name)
		return true;

	api_servers_add(&servers, turn->session->node, &manifest, "127.0.0.1");
	for (bool has_waited = false;; has_waited = true) {
		if (api_servers_ask(&servers, turn->session->client, &ignored) < 0)
			return false;
		if (servers.items->state == API_SERVER_READY || servers.items->state == API_SERVER_NOT_ASKED)
			return true;
		if (deadline_passed(deadline))
			break;
		if (!has_waited)
			report_detail(report, 0,
			              "the turn goes on until this node's API server serves again");
		if (loop_sleep(monotonic_now() + SECONDS(1), &ignored) < 0)
			return false;
	}
	report_warning(report,
	               "this node's API server does not serve at %s yet, so the other nodes wait for it",
	               servers.items->address);
	return false;
}

static struct conclusion conclusion_of(const struct turn *turn, const struct trial_outcome *outcome)
{
	AUTO(disk_clear) struct disk disk = {0};
	struct conclusion conclusion = {.turn = turn, .was_confirmed = outcome->verdict.kind == VERDICT_OK};
	bool went_back = version_is_set(&outcome->went_back_to);
	struct error ignored = {0};

	if (went_back) {
		conclusion.went_back_at = wall_now();
		if (disk_read(turn->session->layout, turn->pod, &disk, &ignored) == 0 &&
		    disk.snapshot.live.exists)
			conclusion.went_back_at = modified_at(&disk.snapshot.live.status);
	}
	if (conclusion.was_confirmed || outcome->interrupted_by_reboot ||
	    is_empty(turn->mark.change.exact.hex))
		return conclusion;

	/* The verdict may quote the container's log, which must stay on this node. */
	conclusion.failure = (struct failed_change){
	        .holder = turn->candidate.self, .change = turn->mark.change, .is_still_live = !went_back};
	snprintf(conclusion.failure.reason, sizeof conclusion.failure.reason, "%s",
	         text_or(outcome->summary, "its pod failed the trial"));
	return conclusion;
}

/* Our own API server may be down, so this is silent if it fails. The end of the trial tries again. */
void turn_tell_failure(struct turn *turn, const struct trial_outcome *outcome)
{
	struct turn_seat *own = &turn->own;
	struct error ignored = {0};

	if (!turn_holds(turn, own) || !version_is_set(&outcome->went_back_to))
		return;

	const struct conclusion conclusion = conclusion_of(turn, outcome);
	lease_amend(&own->address, edit_conclude, &conclusion, deadline_in(TIME_TO_TELL), &own->lease,
	            &ignored);
}

static void tell_conclusion(struct turn *turn, const struct conclusion *conclusion)
{
	tell_within(conclusion->was_confirmed ? TIME_TO_FREE : TIME_TO_TELL, turn, &turn->own, edit_conclude,
	            conclusion);
	if (!turn_holds(turn, &turn->own) && turn->sibling.address.client)
		tell(turn, &turn->sibling, edit_free_sibling, turn);
}

void turn_release(struct turn *turn)
{
	if (turn_holds(turn, &turn->own))
		tell_conclusion(turn, &(struct conclusion){.turn = turn, .is_over = true});
	else
		turn_give_back(turn);
}

static void conclude(struct turn *turn, const struct trial_outcome *outcome, msec_t patience)
{
	bool went_back = version_is_set(&outcome->went_back_to);
	bool is_well =
	        outcome->verdict.kind == VERDICT_OK || (went_back && outcome->recovery == RECOVERY_SEEN);

	/* The others see a pod that is not well for themselves, but not a check that fails. */
	if (!turn_holds(turn, &turn->own) || (!is_well && !went_back && !outcome->failed_a_check))
		return;

	struct conclusion conclusion = conclusion_of(turn, outcome);
	conclusion.is_over = is_well && await_api_server(turn, patience);
	tell_conclusion(turn, &conclusion);
}

void turn_conclude(struct turn *turn, const struct trial_outcome *outcome)
{
	conclude(turn, outcome, TIME_TO_SERVE);
}

void turn_conclude_adopted(struct session *session, const char *pod, const struct digest *manifest,
                           const struct trial_outcome *outcome)
{
	AUTO(disk_clear) struct disk disk = {0};
	AUTO(manifest_clear) struct manifest sibling = {0};
	const struct manifest *live = &disk.snapshot.live.manifest;
	struct error ignored = {0};
	struct turn turn = {0};

	/* Most trials have no turn, and their credentials may not even read one. */
	if (!session->client || disk_read(session->layout, pod, &disk, &ignored) < 0)
		return;
	if (!live->name || turn_open(&turn, session, pod, live, &ignored) < 0)
		return;
	if (lease_get(&turn.own.address, deadline_in(TIME_TO_TELL), &turn.own.lease, &ignored) < 0)
		return;
	if (!turn_holder_is_on(&turn.own.lease.holder, session->node) ||
	    !digest_equal(&turn.own.lease.mark.manifest, manifest))
		return;

	turn.candidate.self = turn.own.lease.holder;
	turn.mark = turn.own.lease.mark;
	turn.awaits_api_server = turn.program == PROGRAM_ETCD;
	turn_read_sibling(&turn, live->namespace, &sibling);
	if (sibling.name) {
		turn.sibling.address = turn.own.address;
		turn.sibling.address.name = turn_lease_name(sibling.name);
		lease_get(&turn.sibling.address, deadline_in(TIME_TO_TELL), &turn.sibling.lease, &ignored);
	}
	/* `resume` may be running other trials, which a wait would hold up. The other nodes wait instead. */
	conclude(&turn, outcome, 0);
}
