/* A container's log: any bytes give a bounded number of bounded lines, and asking for fewer gives the last of
 * them. */
#include "guard/node/container_log.h"
#include "support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(strings_clear) struct strings all = {0}, last = {0};
	bool mid_line = size % 2 == 1;
	size_t count = size % 5;

	container_log_parse((const char *)data, size, mid_line, SIZE_MAX, &all);
	ARRAY_FOREACH (line, all)
		REQUIRE(!is_empty(*line) && strlen(*line) <= CONTAINER_LOG_LINE && !strchr(*line, '\n'));

	container_log_parse((const char *)data, size, mid_line, count, &last);
	REQUIRE(last.count == (count < all.count ? count : all.count));
	for (size_t i = 0; i < last.count; i++)
		REQUIRE(streq(last.items[i], all.items[all.count - last.count + i]));
	return 0;
}
