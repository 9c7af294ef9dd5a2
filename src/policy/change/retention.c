/* Applies the flags of `prune` to one revision. */
#include "guard/policy/change/retention.h"

const char *retention_reason(const struct retention *retention, const struct revisions *on_disk,
                             int64_t revision)
{
	int64_t newer = 0;

	if (revision > retention->max_eligible)
		return "above --max-eligible-revision";
	if (revisions_contain(&retention->protected, revision))
		return "in --protected-revisions";
	ARRAY_FOREACH (other, *on_disk)
		newer += *other > revision;
	if (newer < retention->keep_newest)
		return "among the newest, by --keep";
	return NULL;
}
