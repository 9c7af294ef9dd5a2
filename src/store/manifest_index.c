/* A sorted list of the pods that the manifest directory defines. */
#include "guard/store/manifest_index.h"

#include "guard/model/rehearsal.h"

#include "guard/lint/admission.h"

static int compare_pods(const struct indexed_manifest *a, const struct indexed_manifest *b)
{
	int order = strcmp(a->namespace, b->namespace);

	if (order != 0)
		return order;
	return strcmp(a->name, b->name);
}

static int compare_files(const void *first, const void *second)
{
	const struct indexed_manifest *a = first, *b = second;
	int order = compare_pods(a, b);

	if (order != 0)
		return order;
	return strcmp(a->file, b->file);
}

static void add_file(const struct store *store, const char *file, struct manifest_index *index)
{
	AUTO(buffer_clear) struct buffer text = {0};
	AUTO(manifest_clear) struct manifest manifest = {0};
	struct error ignored;

	if (dir_read(&store->manifests, file, &text, NULL, &ignored) <= 0)
		return;
	if (manifest_parse(&text, &manifest, &ignored) < 0)
		return;

	AUTO_FREE char *dropped = admission_why_dropped(&manifest, &(struct kubelet){0});
	if (dropped)
		return;

	const struct indexed_manifest entry = {
	        .file = arena_strdup(&index->arena, file),
	        .path = arena_format(&index->arena, "%s/%s", store->manifests.path, file),
	        .namespace = arena_strdup(&index->arena, manifest.namespace),
	        .name = arena_strdup(&index->arena, manifest.name),
	};
	ARRAY_APPEND(index->files, entry);
}

int manifest_index_read(const struct store *store, struct manifest_index *index, struct error *err)
{
	AUTO(strings_clear) struct strings files = {0};

	if (dir_list(&store->manifests, &files, err) < 0)
		return -1;
	ARRAY_FOREACH (file, files)
		if (!after_prefix(*file, ".") && !is_rehearsal_file(*file))
			add_file(store, *file, index);
	ARRAY_SORT(index->files, compare_files);
	return 0;
}

void manifest_index_clear(struct manifest_index *index)
{
	arena_clear(&index->arena);
	ARRAY_CLEAR(index->files);
}

/* bsearch() would find any of the files that define the pod, and we need the first. */
static size_t first_position(const struct manifest_index *index, const struct indexed_manifest *pod)
{
	size_t low = 0, high = index->files.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_pods(&index->files.items[middle], pod) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void manifest_index_duplicates(const struct manifest_index *index, const char *own_file,
                               const struct manifest *manifest, struct strings *paths)
{
	const struct indexed_manifest pod = {.namespace = manifest->namespace, .name = manifest->name};

	if (!manifest->name)
		return;
	for (size_t i = first_position(index, &pod); i < index->files.count; i++) {
		const struct indexed_manifest *other = &index->files.items[i];

		if (compare_pods(other, &pod) != 0)
			break;
		if (!streq(other->file, own_file))
			strings_add(paths, other->path);
	}
}
