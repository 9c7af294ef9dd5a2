/* A live file may have any name, so a pod is recognised by the namespace and name within it. */
#include "guard/store/find_pod.h"

#include "guard/store/inspect.h"

/* Whether this pod's file has this pod's name, or had it last. A pod that cannot be read is someone else's.
 */
static bool defined_it_last(const struct store *store, const char *pod, const struct manifest *manifest)
{
	AUTO(snapshot_clear) struct snapshot snapshot = {0};
	struct error ignored;

	if (snapshot_read(store, pod, &snapshot, &ignored) < 0)
		return false;
	if (snapshot.live.manifest.name)
		return manifest_same_name(&snapshot.live.manifest, manifest);

	const struct examined_revision *before =
	        snapshot_find_examined(&snapshot, history_previous(&snapshot, NULL).revision);
	return before && manifest_same_name(&before->manifest, manifest);
}

static int take_stem(const char *path, char **pod, struct error *err)
{
	*pod = manifest_stem(basename(path));
	if (is_static_pod_name(*pod))
		return 0;
	error_set(
	        err, FAILURE_INPUT,
	        "the kubelet runs this pod from %s, whose name does not end in .yaml, .yml, .json or .manifest",
	        path);
	return fail_advising(err, "Rename that file, or move it out of the directory if it is a stale copy");
}

int find_pod(const struct store *store, const struct manifest *manifest, const char *stem, char **pod,
             struct error *err)
{
	AUTO(strings_clear) struct strings paths = {0};
	AUTO(strings_clear) struct strings pods = {0};

	if (inspect_duplicates(store, "", manifest, &paths, err) < 0)
		return -1;
	if (paths.count > 1) {
		error_set(err, FAILURE_GENERAL,
		          "both %s and %s define the pod %s/%s, and the kubelet may run either",
		          paths.items[0], paths.items[1], manifest->namespace, manifest->name);
		return fail_advising(err, "Move the copy out of the directory");
	}
	if (paths.count == 1)
		return take_stem(paths.items[0], pod, err);

	if (inspect_static_pods(store, &pods, err) < 0)
		return -1;
	ARRAY_FOREACH (name, pods) {
		if (defined_it_last(store, *name, manifest)) {
			*pod = xstrdup(*name);
			return 0;
		}
	}

	/* If the pod's name has been mistyped, this leads to a refusal, and not to a second pod. */
	if (stem && strings_contain(&pods, stem)) {
		*pod = xstrdup(stem);
		return 0;
	}
	if (!is_static_pod_name(manifest->name)) {
		error_set(err, FAILURE_INPUT, "no file can be named after the pod \"%.200s\"",
		          manifest->name);
		return fail_advising(err, "Correct metadata.name, or pass --pod");
	}
	*pod = xstrdup(manifest->name);
	return 0;
}
