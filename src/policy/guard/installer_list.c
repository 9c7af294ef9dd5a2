/* Gathers the verdicts on installer pods, and puts their sum into words. */
#include "guard/policy/guard/installer_list.h"

#include "guard/model/layout.h"

enum {
	MOST_NAMED = 5
};

static const struct sandboxes *sandboxes_of(const struct installer_evidence *evidence)
{
	static const struct sandboxes not_seen;

	return evidence->sandboxes ? evidence->sandboxes : &not_seen;
}

static bool is_in_scope(const struct installer_evidence *evidence, const char *namespace)
{
	return !evidence->namespace || streq(namespace, evidence->namespace) ||
	       (evidence->second_namespace && streq(namespace, evidence->second_namespace));
}

/* Copies the installer's strings, and reads its revision from its name. */
static void append(struct installer_list *list, struct listed_installer installer, const char *node)
{
	struct attempt attempt;

	attempt_parse(installer.name, node, &attempt);
	installer.revision = attempt.revision;
	installer.namespace = arena_strdup(&list->arena, installer.namespace);
	installer.name = arena_strdup(&list->arena, installer.name);
	installer.uid = arena_strdup(&list->arena, installer.uid);
	installer.reason = arena_strdup(&list->arena, installer.reason);
	ARRAY_APPEND(list->pods, installer);
}

void installer_list_add(struct installer_list *list, const struct claim *claim,
                        const struct installer_evidence *evidence, const struct pod *pod)
{
	AUTO(buffer_clear) struct buffer reason = {0};
	struct listed_installer installer = {
	        .namespace = pod->namespace,
	        .name = pod->name,
	        .uid = pod->uid,
	        .being_deleted = pod->deleted_at != 0,
	};

	installer.verdict = installer_judge_on_node(claim, pod, sandboxes_of(evidence), &reason);
	installer.reason = reason.data;
	append(list, installer, pod->node);
}

static bool has_uid(const struct installer_list *list, const char *uid)
{
	ARRAY_FOREACH (pod, list->pods)
		if (streq(pod->uid, uid))
			return true;
	return false;
}

static void add_sandbox(struct installer_list *list, const struct claim *claim, const struct sandbox *sandbox,
                        const char *node)
{
	AUTO(buffer_clear) struct buffer reason = {0};
	struct listed_installer installer = {
	        .namespace = sandbox->namespace,
	        .name = sandbox->name,
	        .uid = sandbox->uid,
	        .only_on_node = true,
	};

	/* Our own pod is listed under another uid, so this is an earlier pod of our name that was
	 * force-deleted. */
	struct claim asker = *claim;
	if (streq(sandbox->name, claim->own_pod) && installer_list_count(list, INSTALLER_SELF) > 0)
		asker = (struct claim){.revision = NO_REVISION, .ignored = claim->ignored};

	installer.verdict = installer_judge_sandbox(&asker, sandbox, node, &reason);
	installer.reason = reason.data;
	append(list, installer, node);
}

static int compare_installers(const void *first, const void *second)
{
	const struct listed_installer *a = first;
	const struct listed_installer *b = second;

	if (a->revision != b->revision)
		return COMPARE(a->revision, b->revision);
	if (!streq(a->name, b->name))
		return strverscmp(a->name, b->name);
	return strcmp(a->namespace, b->namespace);
}

/* With --node, an admin can ask about another node. An installer's name ends in that of its own. */
static bool is_on_another_node(const struct installer_evidence *evidence, const struct sandbox *sandbox)
{
	struct attempt attempt;

	attempt_parse(sandbox->name, evidence->node, &attempt);
	return evidence->node_is_known && attempt.revision != NO_REVISION &&
	       !has_suffix(sandbox->name, evidence->node);
}

void installer_list_finish(struct installer_list *list, const struct claim *claim,
                           const struct installer_evidence *evidence)
{
	ARRAY_FOREACH (sandbox, sandboxes_of(evidence)->list) {
		if (!streq(sandbox_label(sandbox, "app"), "installer") ||
		    !is_in_scope(evidence, sandbox->namespace))
			continue;
		if (is_on_another_node(evidence, sandbox))
			continue;
		if (installer_live_container(sandbox) && !has_uid(list, sandbox->uid))
			add_sandbox(list, claim, sandbox, evidence->node);
	}
	ARRAY_SORT(list->pods, compare_installers);
}

static void add_set(struct installer_list *list, const struct claim *claim,
                    const struct installer_evidence *evidence, const struct pod_set *pods)
{
	ARRAY_FOREACH (pod, *pods)
		if (has_installer_label(*pod) && is_in_scope(evidence, (*pod)->namespace))
			installer_list_add(list, claim, evidence, *pod);
}

void installer_list_take(struct installer_list *list, const struct claim *claim,
                         const struct installer_evidence *evidence)
{
	installer_list_clear(list);
	if (evidence->pods)
		add_set(list, claim, evidence, evidence->pods);
	if (evidence->second_pods)
		add_set(list, claim, evidence, evidence->second_pods);
	installer_list_finish(list, claim, evidence);
}

void installer_list_clear(struct installer_list *list)
{
	arena_clear(&list->arena);
	ARRAY_CLEAR(list->pods);
}

size_t installer_list_count(const struct installer_list *list, enum installer_verdict verdict)
{
	size_t count = 0;

	ARRAY_FOREACH (pod, list->pods)
		if (pod->verdict == verdict)
			count++;
	return count;
}

void installer_list_describe(const struct installer_list *list, enum installer_verdict verdict,
                             struct buffer *out)
{
	size_t count = 0;

	ARRAY_FOREACH (pod, list->pods) {
		if (pod->verdict != verdict)
			continue;
		count++;
		if (count <= MOST_NAMED)
			buffer_printf(out, "%s%s (%s)", count > 1 ? ", " : "", pod->name, pod->reason);
	}
	if (count > MOST_NAMED)
		buffer_printf(out, " and %zu more", count - MOST_NAMED);
}

/* The newest pod with the verdict. One that is being deleted comes first, as it is the likeliest to be stuck.
 */
static const struct listed_installer *find_culprit(const struct installer_list *list,
                                                   enum installer_verdict verdict)
{
	const struct listed_installer *culprit = NULL;

	ARRAY_FOREACH (pod, list->pods)
		if (pod->verdict == verdict && (!culprit || pod->being_deleted || !culprit->being_deleted))
			culprit = pod;
	return culprit;
}

/* An operator's arguments are out of an admin's reach, so --ignore-pod is never the only advice. */
static void advise_on_blocker(const struct listed_installer *pod, struct verdict *verdict)
{
	const struct command_line name = shell_word(pod->name);
	const struct command_line namespace = shell_word(pod->namespace);

	if (pod->only_on_node)
		verdict_advise(
		        verdict,
		        "Give it a minute. If it never ends, stop the container that 'crictl ps --label io.kubernetes.pod.name=%s' lists, or run wait or install with --ignore-pod",
		        name.text);
	else if (pod->being_deleted)
		verdict_advise(
		        verdict,
		        "If 'crictl ps --label io.kubernetes.pod.name=%s' on the node lists nothing, it is dead: run 'kubectl delete pod -n %s %s --force --grace-period=0'",
		        name.text, namespace.text, name.text);
	else
		verdict_advise(
		        verdict,
		        "Look at it with 'kubectl describe pod -n %s %s'; if it will never end, delete it or run wait or install with --ignore-pod",
		        namespace.text, name.text);
}

void installer_list_judge(const struct installer_list *list, struct verdict *verdict)
{
	const struct listed_installer *newer = find_culprit(list, INSTALLER_NEWER);
	const struct listed_installer *blocker = find_culprit(list, INSTALLER_BLOCKING);
	AUTO(buffer_clear) struct buffer blockers = {0};

	if (newer) {
		verdict_set(verdict, VERDICT_SUPERSEDED, "installer pod %s exists, and its %s", newer->name,
		            newer->reason);
		verdict_advise(verdict, "Leave the node to that revision");
		verdict_blame(verdict, newer->namespace, newer->name);
		return;
	}
	if (!blocker) {
		*verdict = (struct verdict){.kind = VERDICT_OK};
		return;
	}

	installer_list_describe(list, INSTALLER_BLOCKING, &blockers);
	verdict_set(verdict, VERDICT_BLOCKED, "another installer can still write: %s", blockers.data);
	advise_on_blocker(blocker, verdict);
	verdict_blame(verdict, blocker->namespace, blocker->name);
}
