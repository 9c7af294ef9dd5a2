/* Lists the objects that the flags name, gets them all at once, and turns each into files. */
#include "guard/job/change/fetch.h"

#include <inttypes.h>

struct wanted {
	const char *group;
	const char *name;
	bool optional;
	/* NULL for the pod's own ConfigMap if no flag lists it: we then need only its manifests. */
	struct bundle_objects *destination;
	bool has_manifests;
};

struct fetch {
	const struct revision_source *source;
	struct arena arena;
	ARRAY(struct wanted) wanted;
	ARRAY(struct call) calls;
};

static void fetch_clear(struct fetch *fetch)
{
	ARRAY_FOREACH (call, fetch->calls)
		call_clear(call);
	ARRAY_CLEAR(fetch->calls);
	ARRAY_CLEAR(fetch->wanted);
	arena_clear(&fetch->arena);
}

static void want_group(struct fetch *fetch, const char *group, const struct strings *required,
                       const struct strings *optional, struct bundle_objects *destination)
{
	ARRAY_FOREACH (name, *required)
		if (!strings_contain(optional, *name))
			ARRAY_APPEND(
			        fetch->wanted,
			        (struct wanted){.group = group, .name = *name, .destination = destination});
	ARRAY_FOREACH (name, *optional)
		ARRAY_APPEND(fetch->wanted, (struct wanted){.group = group,
		                                            .name = *name,
		                                            .optional = true,
		                                            .destination = destination});
}

static void want_all(struct fetch *fetch, const struct object_names *names,
                     struct bundle_objects *destination)
{
	bundle_objects_clear(destination);
	want_group(fetch, "configmaps", &names->configmaps, &names->optional_configmaps, destination);
	want_group(fetch, "secrets", &names->secrets, &names->optional_secrets, destination);
}

static void want_manifests(struct fetch *fetch)
{
	ARRAY_FOREACH (wanted, fetch->wanted)
		if (streq(wanted->group, "configmaps") && streq(wanted->name, fetch->source->pod)) {
			wanted->has_manifests = true;
			wanted->optional = false;
			return;
		}
	ARRAY_APPEND(
	        fetch->wanted,
	        (struct wanted){.group = "configmaps", .name = fetch->source->pod, .has_manifests = true});
}

static struct call get_object(const struct session *session, const char *group, const char *name)
{
	return call_for((struct api_request){
	        .verb = "get",
	        .resource = group,
	        .namespace = session->namespace,
	        .name = name,
	        .kind = streq(group, "secrets") ? "Secret" : "ConfigMap",
	        .tolerated = ANSWER_NOT_FOUND,
	});
}

static int take_object(const struct wanted *wanted, const struct call *call,
                       const struct revision_source *source, const char *node, struct bundle *bundle,
                       struct error *err)
{
	const struct api_request *request = &call->request;
	const struct substitutions with = {.revision = source->revision, .node = node};
	struct bundle_object object = {
	        .group = wanted->group, .name = wanted->name, .absent = call->answer == ANSWER_NOT_FOUND};

	if (object.absent && !wanted->optional) {
		error_set(err, FAILURE_GENERAL, "the required %s %s/%s does not exist", request->kind,
		          request->namespace, request->name);
		return fail_advising(
		        err, "Check --namespace and --revision, and that the operator has created it");
	}

	int result = bundle_object_read(&object, call->result.root, &with, err);
	if (result == 0 && wanted->has_manifests)
		result = bundle_read_manifests(bundle, source->pod, &object.files, err);
	if (wanted->destination)
		ARRAY_APPEND(*wanted->destination, object);
	else
		bundle_files_clear(&object.files);

	if (result < 0) {
		error_prefix(err, "%s %s/%s", request->kind, request->namespace, request->name);
		return fail_advising(
		        err,
		        "Nothing was changed; correct the object, or have the operator make a new revision");
	}
	return 0;
}

int fetch_bundle(struct session *session, const struct revision_source *source, enum fetch_scope scope,
                 struct deadline deadline, struct bundle *bundle, struct error *err)
{
	AUTO(fetch_clear) struct fetch fetch = {.source = source};

	if (!bundle->main.name) {
		want_all(&fetch, source->revisioned, &bundle->objects);
		want_manifests(&fetch);
	}
	if (scope == FETCH_REVISION_AND_CERTS && source->certs)
		want_all(&fetch, source->certs, &bundle->certs);
	if (fetch.wanted.count == 0)
		return 0;

	ARRAY_FOREACH (wanted, fetch.wanted) {
		const char *name = wanted->name;

		/* All revisions share the certs, so only the other objects have a number. */
		if (wanted->destination != &bundle->certs)
			name = arena_format(&fetch.arena, "%s-%" PRId64, name, source->revision);
		ARRAY_APPEND(fetch.calls, get_object(session, wanted->group, name));
	}
	if (client_call(session->client, fetch.calls.items, fetch.calls.count, deadline, err) < 0)
		return -1;

	for (size_t i = 0; i < fetch.calls.count; i++)
		if (take_object(&fetch.wanted.items[i], &fetch.calls.items[i], source, session->node, bundle,
		                err) < 0)
			return -1;
	return 0;
}

int fetch_is_revision_unknown(struct session *session, const char *pod, int64_t revision,
                              struct deadline deadline, bool *unknown, struct error *err)
{
	AUTO_FREE char *name = xformat("%s-%" PRId64, pod, revision);
	AUTO(call_clear) struct call call = get_object(session, "configmaps", name);

	if (client_call_if_permitted(session->client, &call, deadline, err) < 0)
		return -1;
	*unknown = call.answer == ANSWER_NOT_FOUND;
	return 0;
}
