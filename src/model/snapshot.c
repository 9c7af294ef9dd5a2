/* Looks things up in a snapshot, and names the directories of revisions. */
#include "guard/model/snapshot.h"

#include <inttypes.h>

bool revisions_contain(const struct revisions *revisions, int64_t revision)
{
	ARRAY_FOREACH (each, *revisions)
		if (*each == revision)
			return true;
	return false;
}

void revisions_clear(struct revisions *revisions)
{
	ARRAY_CLEAR(*revisions);
}

void examined_revision_clear(struct examined_revision *examined)
{
	buffer_clear(&examined->text);
	manifest_clear(&examined->manifest);
	checksums_clear(&examined->files);
	free(TAKE(examined->damage));
	free(TAKE(examined->why_dropped));
}

const struct examined_revision *snapshot_find_examined(const struct snapshot *snapshot, int64_t revision)
{
	ARRAY_FOREACH (each, snapshot->examined)
		if ((*each)->version.revision == revision)
			return *each;
	return NULL;
}

void snapshot_clear(struct snapshot *snapshot)
{
	ARRAY_FOREACH (each, snapshot->examined) {
		examined_revision_clear(*each);
		free(*each);
	}
	free(snapshot->examined.items);
	free(snapshot->manifest_name);
	free(snapshot->live_name);
	free(snapshot->live.problem);
	free(snapshot->on_disk.items);
	free(snapshot->failed.items);
	buffer_clear(&snapshot->live.text);
	manifest_clear(&snapshot->live.manifest);
	record_clear(&snapshot->record);
	side_files_clear(&snapshot->side_files);
	host_files_clear(&snapshot->host_files);
	*snapshot = (struct snapshot){0};
}

char *revision_dir_name(const char *pod, int64_t revision)
{
	return xformat("%s-%" PRId64, pod, revision);
}

int64_t revision_of_dir(const char *pod, const char *name)
{
	return parse_number(after_prefix(after_prefix(name, pod), "-"));
}

char *operand_name(const char *pod)
{
	size_t size = strlen(pod);

	if (has_suffix(pod, "-pod"))
		size -= strlen("-pod");
	return xformat("%.*s", (int)size, pod);
}
