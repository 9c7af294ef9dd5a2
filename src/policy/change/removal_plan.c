/* A removal is a rollback to no revision at all. */
#include "guard/policy/change/removal_plan.h"

int removal_plan_make(const struct snapshot *snapshot, const struct plan_terms *terms, struct plan *plan,
                      struct error *err)
{
	const struct live_manifest *live = &snapshot->live;
	const struct side_request side_request = {.revision = NO_REVISION,
	                                          .is_rollback = true,
	                                          .keys_go_back = terms->keys_go_back,
	                                          .saved_as = NO_REVISION};

	plan->version = (struct version){.revision = NO_REVISION};
	plan->saved_as = NO_REVISION;
	if (terms->purpose == PLAN_TO_CHANGE &&
	    side_plan_make(snapshot, &side_request, &plan->side, &plan->warnings, err) < 0)
		return -1;

	if (live->exists && !live->stored)
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_SAVE_MANIFEST,
		                                             .revision = NO_REVISION,
		                                             .text = &live->text});
	if (plan->side.intent.count > 0)
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_LIST_SIDE_FILES});
	ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_ACTIVATE, .revision = NO_REVISION});

	/* The pod keeps its files for as long as its manifest is live. */
	if (plan->side.intent.count > 0) {
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_WRITE_SIDE_FILES});
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_REMOVE_SIDE_FILES});
		ARRAY_APPEND(plan->steps, (struct plan_step){.kind = PLAN_SETTLE_SIDE_FILES});
	}
	return 0;
}

bool removal_plan_is_due(const struct snapshot *snapshot)
{
	const struct side_files *files = &snapshot->side_files;

	if (snapshot->live.exists)
		return false;
	/* Otherwise someone has deleted the manifest of a pod that ran, and may want it back. */
	if (files->target != NO_REVISION && version_is_set(&snapshot->record.last.version))
		return false;
	ARRAY_FOREACH (file, *files)
		if (file->unsettled)
			return true;
	return false;
}
