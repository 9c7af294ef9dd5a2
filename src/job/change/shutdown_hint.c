/* A file among the records remembers that the hint was given. */
#include "shutdown_hint.h"

#include "guard/job/disk.h"
#include "guard/policy/change/stand_in.h"
#include "guard/store/records.h"

#define FILE_NAME "shutdown-watch.hint"

void shutdown_hint_give(struct session *session, const char *pod, const struct manifest *manifest)
{
	AUTO(component_clear) struct component server = component_of(manifest);
	AUTO(store_close) struct store store = {0};
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored = {0};
	struct verdict busy;
	struct stat status;

	if (!server_could_end_watches(&server))
		return;
	/* What cannot be remembered is not said, or it would be said every time. */
	if (disk_lock_store(session, deadline_in(0), &store, &busy, &ignored) < 0 ||
	    busy.kind != VERDICT_OK ||
	    dir_stat(&store.records, FILE_NAME, &status, &ignored) != LOOKUP_ABSENT)
		return;
	buffer_puts(&text, "{\"version\": 1}\n");
	if (records_replace_file(&store, FILE_NAME, &text, &ignored) < 0)
		return;

	store_close(&store);
	report_detail(
	        session->report, 0,
	        "note: at each restart the old server keeps the new one waiting 30s for its watches; to cut that to 2s, run '%s'",
	        our_command(session->layout, "set %s --flag " END_WATCHES_FLAG "=2s", pod).text);
}
