#include "guard/model/snapshot.h"

bool revisions_contain(const struct revisions *revisions, int64_t revision)
{
	ARRAY_FOREACH (each, *revisions)
		if (*each == revision)
			return true;
	return false;
}
