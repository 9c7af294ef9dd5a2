/* An installer that was deleted may still be writing, so the node must be quiet for a while before we are. */
#include "guard/policy/guard/settle.h"

#include <stdio.h>

#include "guard/policy/history.h"

void quiet_note(struct quiet *quiet, msec_t happened_at, struct instant now, const char *sign)
{
	msec_t age = later(now.wall - happened_at, 0);
	msec_t since = now.monotonic - age;

	if (quiet->disturbed && since <= quiet->since)
		return;
	quiet->disturbed = true;
	quiet->since = since;
	snprintf(quiet->sign, sizeof quiet->sign, "%s", sign);
}

void quiet_note_unseen(struct quiet *quiet, const struct snapshot *snapshot, bool runtime_shows_installers,
                       struct instant now)
{
	if (runtime_shows_installers || !history_is_anothers(snapshot))
		return;
	quiet_note(
	        quiet, now.wall, now,
	        "we first looked, as we did not install the live revision and no container runtime shows that its installers have ended");
}

msec_t quiet_settles_at(const struct quiet *quiet, msec_t window)
{
	if (!quiet->disturbed)
		return 0;
	return quiet->since + window;
}

msec_t settle_judge(const struct quiet *quiet, const struct settle_rules *rules, msec_t started, msec_t now,
                    struct verdict *verdict)
{
	msec_t settled_at = quiet_settles_at(quiet, rules->settle);
	msec_t waited_at = started + rules->min_wait;
	msec_t clear_at = later(settled_at, waited_at);

	*verdict = (struct verdict){.kind = VERDICT_OK};
	if (now >= clear_at)
		return clear_at;

	if (settled_at > waited_at)
		verdict_set(verdict, VERDICT_BLOCKED, "the node has not been quiet for %s since %s",
		            duration_text(rules->settle).text, quiet->sign);
	else
		verdict_set(verdict, VERDICT_BLOCKED, "--min-wait=%s has not passed",
		            duration_text(rules->min_wait).text);
	verdict_advise(verdict, "Run again, with a longer --timeout or a shorter --settle");
	return clear_at;
}
