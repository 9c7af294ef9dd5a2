/* Reads amounts of memory from /proc. */
#include "guard/node/memory_use.h"

#include "guard/base/file.h"

static int read_amount(const char *path, const char *label, int64_t *mib, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};
	int64_t kib;

	if (file_read(path, MIB(1), &text, err) < 0)
		return -1;

	const char *amount = after_prefix(strstr(buffer_text(&text), label), label);
	if (!amount || !scan_number(amount + strspn(amount, ": \t"), &kib))
		return fail(err, FAILURE_GENERAL, "%s does not give %s", path, label);
	*mib = kib / 1024;
	return 0;
}

int memory_available(int64_t *mib, struct error *err)
{
	return read_amount("/proc/meminfo", "MemAvailable", mib, err);
}

int memory_of_process(pid_t pid, int64_t *mib, struct error *err)
{
	AUTO_FREE char *path = xformat("/proc/%d/status", pid);

	return read_amount(path, "RssAnon", mib, err);
}
