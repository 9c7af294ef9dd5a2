/* A file gets the same filters as the server would apply, so that both give the same answer. */
#include "guard/job/look.h"

#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/kube/names.h"
#include "guard/kube/pods.h"
#include "guard/model/pod_file.h"
#include "guard/model/selector.h"

#define DUMP_ADVICE "Pass the whole output of 'kubectl get pods -o json' or '-o yaml'"

enum {
	MOST_NAMES_SHOWN = 8
};

/* Does for a file what the server does for a list, and for both keeps count. */
struct filter {
	const struct session *session;
	const struct pod_sink *sink;
	struct selector selector;
	/* How many pods have come, and how many of those were on the node, and in the namespace. */
	size_t pods;
	size_t on_node;
	size_t in_namespace;
	/* A few of the other nodes and namespaces. */
	struct strings nodes;
	struct strings namespaces;
};

static void filter_clear(struct filter *filter)
{
	selector_clear(&filter->selector);
	strings_clear(&filter->nodes);
	strings_clear(&filter->namespaces);
}

/* Counts a name that matches, and remembers a few of those that do not, for the error if none does. */
static bool is_selected(const char *wanted, const char *name, size_t *matches, struct strings *others)
{
	if (!wanted || streq(wanted, name)) {
		(*matches)++;
		return true;
	}
	if (name && others->count < MOST_NAMES_SHOWN)
		strings_add_once(others, name);
	return false;
}

static void filter_add(void *context, struct pod **pod)
{
	struct filter *filter = context;
	const struct session *session = filter->session;
	bool on_node = is_selected(session->node, (*pod)->node, &filter->on_node, &filter->nodes);
	bool in_namespace = is_selected(session->namespace, (*pod)->namespace, &filter->in_namespace,
	                                &filter->namespaces);

	filter->pods++;
	if (on_node && in_namespace && selector_matches(&filter->selector, *pod))
		filter->sink->add(filter->sink->context, pod);
}

static void filter_reset(void *context)
{
	const struct filter *filter = context;

	filter->sink->reset(filter->sink->context);
}

static int fail_unknown(const char *file, const char *what, const char *name, const struct strings *others,
                        struct error *err)
{
	AUTO(buffer_clear) struct buffer names = {0};

	strings_join(others, ", ", &names);
	error_set(err, FAILURE_INPUT, "%s: no pod has the %s %s (it has: %.600s%s)", input_name(file), what,
	          name, text_or(names.data, "none"), others->count == MOST_NAMES_SHOWN ? ", ..." : "");
	return fail_advising(err, "Choose one with --%s", what);
}

static int read_file(struct filter *filter, const char *file, const struct pod_sink *sink, struct error *err)
{
	AUTO(close_stream) FILE *input = input_open(file, LIMIT_STREAM, err);

	if (!input)
		return fail_advising(err, DUMP_ADVICE);
	if (pod_file_read(input, sink, err) < 0) {
		error_prefix(err, "%s", input_name(file));
		return fail_advising(err, DUMP_ADVICE);
	}
	if (filter->pods > 0 && filter->on_node == 0)
		return fail_unknown(file, "node", filter->session->node, &filter->nodes, err);
	if (filter->pods > 0 && filter->in_namespace == 0)
		return fail_unknown(file, "namespace", filter->session->namespace, &filter->namespaces, err);
	return 0;
}

int look_at_pods(struct session *session, const char *file, const char *labels, const struct pod_sink *sink,
                 struct deadline deadline, struct error *err)
{
	AUTO(filter_clear) struct filter filter = {.session = session, .sink = sink};
	const struct pod_sink filtered = {.add = filter_add, .reset = filter_reset, .context = &filter};
	const struct query query = {.namespace = session->namespace, .labels = labels, .node = session->node};

	if (labels && selector_parse(labels, &filter.selector, err) < 0)
		return -1;
	if (file)
		return read_file(&filter, file, &filtered, err);
	if (pod_list(session->client, &query, &filtered, deadline, err) < 0)
		return -1;
	if (filter.pods > 0)
		return 0;
	return kube_check_exists(session->client, session->node, session->namespace, deadline, err);
}
