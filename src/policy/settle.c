#include "guard/policy/settle.h"

#include <stdio.h>

void quiet_note(struct quiet *quiet, msec_t happened_at, struct instant now, const char *sign)
{
	msec_t since = now.monotonic - later(now.wall - happened_at, 0);

	if (quiet->disturbed && since <= quiet->since)
		return;
	quiet->disturbed = true;
	quiet->since = since;
	snprintf(quiet->sign, sizeof quiet->sign, "%s", sign);
}

msec_t quiet_settles_at(const struct quiet *quiet, msec_t window)
{
	return quiet->disturbed ? quiet->since + window : 0;
}
