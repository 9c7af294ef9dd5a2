/* What the manifest directory holds, and which static pods a node has. */
#include "guard/store/inspect.h"

#include "guard/store/hold.h"

/* The kubelet loads every file but dot-files, whatever its ending. One that it cannot read defines no pod. */
static bool load_like_kubelet(const struct store *store, const char *name, struct manifest *manifest)
{
	AUTO(buffer_clear) struct buffer text = {0};
	struct error ignored;

	return name[0] != '.' && dir_read(&store->manifests, name, &text, NULL, &ignored) > 0 &&
	       manifest_parse(&text, manifest, &ignored) == 0;
}

/* With no `like`, finds those that --pod cannot name. */
static int find_manifests(const struct store *store, const char *except, const struct manifest *like,
                          struct strings *paths, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(&store->manifests, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		AUTO(manifest_clear) struct manifest other = {0};

		if (strcmp(*name, except) != 0 && load_like_kubelet(store, *name, &other) &&
		    (like ? manifest_same_name(like, &other) : !has_suffix(*name, ".yaml")))
			ARRAY_APPEND(*paths, xformat("%s/%s", store->manifests.path, *name));
	}
	return 0;
}

int inspect_duplicates(const struct store *store, const char *own_name, const struct manifest *manifest,
                       struct strings *paths, struct error *err)
{
	return find_manifests(store, own_name, manifest, paths, err);
}

int inspect_other_manifests(const struct store *store, struct strings *paths, struct error *err)
{
	return find_manifests(store, "", NULL, paths, err);
}

static int add_stems(const struct dir *dir, const char *suffix, struct strings *pods, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(dir, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		if (!has_suffix(*name, suffix))
			continue;
		(*name)[strlen(*name) - strlen(suffix)] = '\0';
		if (is_static_pod_name(*name))
			strings_add_once(pods, *name);
	}
	return 0;
}

/* A pod whose manifest is gone is known by a directory <pod>-<N> that holds <pod>.yaml. */
static int add_revision_owners(const struct store *store, struct strings *pods, struct error *err)
{
	AUTO(strings_clear) struct strings names = {0};

	if (dir_list(&store->resources, &names, err) < 0)
		return -1;
	ARRAY_FOREACH (name, names) {
		const char *dash = strrchr(*name, '-');
		AUTO_FREE char *pod = xformat("%.*s", dash ? (int)(dash - *name) : 0, *name);
		AUTO_FREE char *manifest = xformat("%s/%s.yaml", *name, pod);
		struct stat status;

		if (is_static_pod_name(pod) && revision_of_dir(pod, *name) != NO_REVISION &&
		    dir_stat(&store->resources, manifest, &status, &(struct error){0}) > 0)
			strings_add_once(pods, pod);
	}
	return 0;
}

int inspect_static_pods(const struct store *store, struct strings *names, struct error *err)
{
	if (add_stems(&store->manifests, ".yaml", names, err) < 0 ||
	    add_stems(&store->records, RECORD_SUFFIX, names, err) < 0 ||
	    add_stems(&store->records, HOLD_SUFFIX, names, err) < 0 ||
	    add_revision_owners(store, names, err) < 0)
		return -1;
	strings_sort(names);
	return 0;
}
