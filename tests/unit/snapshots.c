#include "snapshots.h"

#include <inttypes.h>

#include "guard/policy/history.h"
#include "support.h"

enum {
	WRITTEN_BEFORE = 1000,
	ACTIVATED = 2000,
	WRITTEN_AFTER = 3000
};

void manifest_text_of(const char *pod, int64_t label, char variant, struct buffer *text)
{
	buffer_printf(text,
	              "apiVersion: v1\nkind: Pod\nmetadata: {name: %s, labels: {revision: '%" PRId64
	              "'}}\nspec: {containers: [{name: main, image: v%d}]}\n",
	              pod, label, variant);
}

static struct version version_of(int64_t revision)
{
	AUTO(buffer_clear) struct buffer text = {0};

	if (revision == 0)
		return (struct version){0};
	manifest_text_of("etcd", revision, 0, &text);
	return (struct version){.revision = revision, .manifest = digest_of(&text)};
}

static void add_directories(const char *words, struct snapshot *snapshot)
{
	while (!is_empty(words)) {
		struct examined_revision *examined = xcalloc(1, sizeof *examined);
		int64_t revision;

		words = scan_number(words, &revision);
		manifest_text_of("etcd", revision, *words == '~' ? '~' : 0, &examined->text);
		examined->version =
		        (struct version){.revision = revision, .manifest = digest_of(&examined->text)};
		assert_int_equal(manifest_parse(&examined->text, &examined->manifest, &(struct error){0}), 0);
		ARRAY_APPEND(examined->files, (struct checksum){.path = xstrdup("etcd.yaml"),
		                                                .digest = examined->version.manifest});
		if (*words == '!')
			examined->damage = xstrdup("a key: missing");
		if (*words == '-')
			examined->why_dropped = xstrdup("no image");
		examined->was_undone = *words == 'u';
		ARRAY_APPEND(snapshot->on_disk, revision);
		ARRAY_APPEND(snapshot->examined, examined);
		words += strspn(words, "!~-u ");
	}
}

static void add_entries(const char *words, struct record *record)
{
	while (!is_empty(words)) {
		int64_t revision, previous = 0;

		words = scan_number(words, &revision);
		if (*words == '<')
			words = scan_number(words + 1, &previous);
		record_put(record, &(struct recorded_revision){.version = version_of(revision),
		                                               .previous = version_of(previous)});
		if (*words == 'f')
			record_find(record, revision)->source = SOURCE_FOUND;
		if (*words == 'c')
			record_find(record, revision)->confirmed_at = ACTIVATED;
		words += strspn(words, "fc ");
	}
}

static void add_live_manifest(const struct node_text *node, struct snapshot *snapshot)
{
	struct live_manifest *live = &snapshot->live;
	int64_t label;
	const char *variant = scan_number(node->live, &label);

	if (variant)
		manifest_text_of("etcd", label, *variant, &live->text);
	else
		buffer_puts(&live->text, node->live);
	if (node->fell_back_from) {
		AUTO_FREE char *annotated =
		        xformat("metadata: {uid: u, annotations: {" FALLBACK_ANNOTATION_PREFIX
		                "for-revision: '%" PRId64 "'}, ",
		                node->fell_back_from);

		buffer_replace_all(&live->text, "metadata: {", annotated);
	}
	live->exists = true;
	live->version.manifest = digest_of(&live->text);
	if (manifest_parse(&live->text, &live->manifest, &(struct error){0}) < 0)
		live->problem = xstrdup("no Pod");

	history_identify_live(snapshot);
	ARRAY_FOREACH (each, snapshot->examined)
		if (buffer_equal(&(*each)->text, &live->text))
			history_note_copy(snapshot, (*each)->version.revision,
			                  node->rewritten ? WRITTEN_AFTER : WRITTEN_BEFORE);
}

void snapshot_from(const struct node_text *node, struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){
	        .name = "etcd",
	        .manifest_name = xstrdup("etcd.yaml"),
	        .live_name = xstrdup("etcd.yaml"),
	        .live.version.revision = NO_REVISION,
	        .last_known_good = node->last_known_good > 0 ? node->last_known_good : NO_REVISION,
	        .record = {.last = {.version = version_of(node->last), .cutover.at = ACTIVATED},
	                   .pending = {.version = version_of(node->pending),
	                               .rollback = node->pending_is_rollback},
	                   .confirmed = version_of(node->confirmed)}};
	if (node->failed)
		ARRAY_APPEND(snapshot->failed, node->failed);
	add_directories(node->disk, snapshot);
	add_entries(node->record, &snapshot->record);
	if (node->live)
		add_live_manifest(node, snapshot);
}
