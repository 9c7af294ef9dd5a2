/* The journal and the JSON document have the whole verdict in one text. A person gets it in four parts. */
#include "ending.h"

#include <inttypes.h>

static char *state_now(const struct trial_outcome *outcome, const struct verdict *verdict)
{
	int64_t old = outcome->went_back_to.revision;

	if (verdict->kind != VERDICT_ROLLED_BACK && !is_empty(outcome->obstacle))
		return xformat("it was not rolled back: %s", outcome->obstacle);
	if (verdict->kind != VERDICT_ROLLED_BACK)
		return xstrdup("the change stays live");
	if (outcome->was_removed)
		return xstrdup("the new pod was removed again");
	if (outcome->recovery == RECOVERY_SEEN)
		return xformat("revision %" PRId64 " is live again, and its pod runs", old);
	if (outcome->recovery == RECOVERY_FAILED)
		return xformat("revision %" PRId64 " is live again, but has not recovered (%s)", old,
		               outcome->obstacle);
	return xformat("revision %" PRId64 " is live again", old);
}

static const char *fate_of(const struct trial_outcome *outcome, const struct verdict *verdict)
{
	if (verdict->kind != VERDICT_ROLLED_BACK)
		return "is still live";
	if (outcome->recovery == RECOVERY_FAILED)
		return "was undone, but the old pod has not recovered";
	return "was undone";
}

void ending_of_trial(struct report *report, const char *pod, const struct trial_outcome *outcome,
                     const struct verdict *verdict)
{
	if (is_empty(outcome->cause) ||
	    (verdict->kind != VERDICT_ROLLED_BACK && verdict->kind != VERDICT_UNCONFIRMED))
		return;

	AUTO_FREE char *now = state_now(outcome, verdict);
	report_ending(report, "failed: %s", outcome->event);
	report_ending(report, "why:    %s", outcome->cause);
	report_ending(report, "now:    %s", now);
	report_ending(report, "next:   %s", verdict->advice);
	report_ending(report, "the change of %s failed (%s), and %s", pod, outcome->summary,
	              fate_of(outcome, verdict));
}

void ending_advise_unconfirmed(const struct layout *layout, const char *pod, enum change_kind kind,
                               struct verdict *verdict)
{
	if (kind == CHANGE_RESTART)
		verdict_advise(
		        verdict,
		        "The manifest is as it was, so a rollback will not help. Look with '%s' at the pod, and at the files that it reads",
		        our_command(layout, "status").text);
	else
		verdict_advise(verdict, "Look with '%s', or go back with '%s'",
		               our_command(layout, "status").text,
		               our_command(layout, "rollback --pod %s", pod).text);
}
