/*
 * Runs the node's checks twice: on the new manifest with its side files, and on the live one as it runs. The
 * difference is what the change brings in.
 */
#include "guard/job/change/preflight.h"

#include "guard/check/node.h"
#include "guard/check/node_etcd.h"
#include "guard/model/manifest_compare.h"
#include "guard/model/rehearsal.h"
#include "guard/node/listeners.h"

#define TIME_TO_LOOK SECONDS(2)

const char *const preflight_check_names[] = {CHECK_PREFLIGHT, NODE_CHECK_NAMES, CHECK_ETCD_SERVERS,
                                             CHECK_REHEARSAL, NULL};

/* The container of the live pod that runs its program. Zero is "not seen to run". */
struct running_program {
	msec_t started_at;
	char root[32];
};

/* In a container of our own, a file of the node's may seem to be missing while the pod is reading it. */
static bool sees_nodes_files(void)
{
	struct stat ours, nodes;

	return stat("/", &ours) == 0 && stat("/proc/1/root", &nodes) == 0 && ours.st_dev == nodes.st_dev &&
	       ours.st_ino == nodes.st_ino;
}

static int find_running_program(struct session *session, const struct manifest *live,
                                struct running_program *running, struct error *err)
{
	AUTO(component_clear) struct component component = component_of(live);
	AUTO(sandboxes_clear) struct sandboxes sandboxes = {0};
	const msec_t deadline = deadline_in(TIME_TO_LOOK).at;
	struct error ignored;

	if (component.program == PROGRAM_OTHER || !session->node || !sees_nodes_files())
		return 0;

	AUTO_FREE char *name = manifest_mirror_name(live, session->node);
	const struct sandbox_query query = {.name = name, .only_static = true, .with_status = true};
	if (runtime_list(session->runtime, &query, deadline, &sandboxes, err) < 0)
		return error_keep(err, &ignored);
	if (sandboxes.list.count == 0)
		return 0;

	const struct runtime_container *container = sandbox_container(
	        &sandboxes.list.items[0], text_or(value_text(component.container, "name"), ""));
	int pid = 0;
	if (!container || container->state != RUNTIME_STATE_RUNNING)
		return 0;
	if (runtime_container_pid(session->runtime, container->id, deadline, &pid, err) < 0)
		return error_keep(err, &ignored);

	/* The number means another process if the runtime is in another PID namespace. */
	const struct process_name process = process_name_of(pid);
	if (!process_is_named(&process, program_info(component.program)->name) &&
	    !process_is_named(&process, "go-runner"))
		return 0;
	running->started_at = container->started_at;
	snprintf(running->root, sizeof running->root, "/proc/%d/root", pid);
	return 0;
}

static bool has_same_fault(const struct checks *live, const struct check *fault)
{
	ARRAY_FOREACH (check, live->list)
		if (check->result == CHECK_FAILED && streq(check->name, fault->name) &&
		    streq(check->subject, fault->subject))
			return true;
	return false;
}

/* With no live manifest to compare with, a fault that lets the pod run may be old, so a repair goes on. */
static void excuse_lesser_faults(const struct checks *next, struct checks *excused)
{
	ARRAY_FOREACH (check, next->list)
		if (IS_ONE_OF(check->name, CHECK_AUDIT_LOG, CHECK_CERTIFICATE_DATES, CHECK_CERTIFICATE_TRUST))
			checks_add_copy(excused, check);
}

/* The first new fault becomes the failure, and so the run's last line. */
static int conclude(struct report *report, const struct checks *next, const struct checks *live,
                    struct error *err)
{
	AUTO(strings_clear) struct strings skips = {0};
	AUTO(buffer_clear) struct buffer flags = {0};
	const struct check *first = NULL;

	ARRAY_FOREACH (check, next->list) {
		if (check->result == CHECK_NOT_SEEN && check->advice)
			report_warning(report, "%s. %s", check->reason, check->advice);
		if (check->result != CHECK_FAILED)
			continue;
		if (has_same_fault(live, check)) {
			report_warning(report, "not new with this change: %s. %s", check->reason,
			               check->advice);
			continue;
		}
		if (first)
			report_detail(report, 0, "error: check %s: %s. %s", check->name, check->reason,
			              check->advice);
		else
			first = check;
		strings_add_once(&skips, check->name);
	}
	if (!first)
		return 0;

	strings_join(&skips, " --skip-check ", &flags);
	error_set(err, FAILURE_INPUT, "check %s: %s", first->name, first->reason);
	return fail_advising(err, "%s. Nothing was changed; if you mean it, pass --skip-check %s",
	                     first->advice, flags.data);
}

static bool is_skipped(const struct preflight_request *request, const char *name)
{
	return request->skipped_checks && strings_contain(request->skipped_checks, name);
}

int preflight_run(struct session *session, const struct preflight_request *request, struct checks *checks,
                  struct error *err)
{
	AUTO(checks_clear) struct checks next = {0}, live = {0};
	const bool has_live = request->live && request->live->name;
	struct running_program running = {0};

	if (is_skipped(request, CHECK_PREFLIGHT)) {
		checks_add(checks, CHECK_PREFLIGHT, CHECK_SKIPPED, "the node was not checked");
		return 0;
	}
	if (has_live && !request->is_repair &&
	    find_running_program(session, request->live, &running, err) < 0)
		return -1;

	struct node_view node = {
	        .now = wall_now(),
	        .manifest_dir = session->layout->manifest_dir,
	        .live = request->live,
	        .live_runs = running.started_at != 0,
	        .live_is_down = request->is_repair,
	        .live_root = text_or(running.root, NULL),
	        .side_files = request->side_files,
	};
	check_node(request->manifest, &node, &next);
	if (request->skipped_checks)
		checks_skip(&next, request->skipped_checks);
	if (is_skipped(request, CHECK_ETCD_SERVERS))
		checks_add(&next, CHECK_ETCD_SERVERS, CHECK_SKIPPED, "--skip-check names it");
	else if (has_live && check_etcd_servers(request->manifest, &node, &next, err) < 0)
		return -1;

	if (has_live && checks_find(&next, NULL, CHECK_FAILED)) {
		node.side_files = NULL;
		/* A running pod has not read a file that was spoilt after it started. The restart would bring
		 * that fault in, and no rollback would take it out again. */
		if (!manifest_same_pod(request->manifest, request->live))
			node.ignores_changes_after = running.started_at;
		check_node(request->live, &node, &live);
	} else if (!has_live && request->is_repair) {
		excuse_lesser_faults(&next, &live);
	}

	ARRAY_FOREACH (check, next.list)
		checks_add_copy(checks, check);
	return conclude(session->report, &next, &live, err);
}
