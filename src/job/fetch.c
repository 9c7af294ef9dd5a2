#include "guard/job/fetch.h"

#include <inttypes.h>

struct wanted {
	const char *group, *name;
	bool optional;
	struct bundle_objects *destination; /* NULL for the pod's ConfigMap, if no flag lists it */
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
	return (struct call){.verb = "get",
	                     .resource = group,
	                     .namespace = session->namespace,
	                     .name = name,
	                     .kind = streq(group, "secrets") ? "Secret" : "ConfigMap",
	                     .tolerated = ANSWER_NOT_FOUND};
}

static int take_object(const struct wanted *wanted, const struct call *call, const struct fetch *fetch,
                       const char *node, struct bundle *bundle, struct error *err)
{
	const struct substitutions with = {fetch->source->revision, node};
	struct bundle_object object = {
	        .group = wanted->group, .name = wanted->name, .absent = call->answer == ANSWER_NOT_FOUND};

	if (object.absent && !wanted->optional) {
		error_set(err, FAILURE_GENERAL, "the required %s %s/%s does not exist", call->kind,
		          call->namespace, call->name);
		return fail_advising(
		        err, "Check --namespace and --revision, and that the operator has created it");
	}

	bool valid = bundle_object_read(&object, call->result.root, &with, err) == 0 &&
	             (!wanted->has_manifests ||
	              bundle_read_manifests(bundle, fetch->source->pod, &object.files, err) == 0);
	if (wanted->destination)
		ARRAY_APPEND(*wanted->destination, object);
	else
		bundle_files_clear(&object.files);
	if (valid)
		return 0;
	error_prefix(err, "%s %s/%s", call->kind, call->namespace, call->name);
	return fail_advising(
	        err, "Nothing was changed; correct the object, or have the operator make a new revision");
}

int fetch_bundle(struct session *session, const struct revision_source *source, bool with_certs,
                 struct bundle *bundle, struct error *err)
{
	AUTO(fetch_clear) struct fetch fetch = {.source = source};

	if (!bundle->main.name) {
		want_all(&fetch, source->revisioned, &bundle->objects);
		want_manifests(&fetch);
	}
	if (with_certs && source->certs)
		want_all(&fetch, source->certs, &bundle->certs);
	ARRAY_FOREACH (wanted, fetch.wanted) {
		const char *name =
		        wanted->destination == &bundle->certs
		                ? wanted->name
		                : arena_format(&fetch.arena, "%s-%" PRId64, wanted->name, source->revision);

		ARRAY_APPEND(fetch.calls, get_object(session, wanted->group, name));
	}
	if (fetch.calls.count > 0 &&
	    client_call(session->client, fetch.calls.items, fetch.calls.count, err) < 0)
		return -1;
	for (size_t i = 0; i < fetch.calls.count; i++)
		if (take_object(&fetch.wanted.items[i], &fetch.calls.items[i], &fetch, session->node, bundle,
		                err) < 0)
			return -1;
	return 0;
}

int fetch_is_revision_unknown(struct session *session, const char *pod, int64_t revision, struct error *err)
{
	AUTO_FREE char *name = xformat("%s-%" PRId64, pod, revision);
	AUTO(call_clear) struct call call = get_object(session, "configmaps", name);

	return client_call_if_permitted(session->client, &call, err) < 0 ? -1
	                                                                 : call.answer == ANSWER_NOT_FOUND;
}
