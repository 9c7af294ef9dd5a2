/* Decides whether a manifest can be rehearsed without harm, writes the pod that does it, and judges that pod.
 */
#include "guard/policy/change/rehearsal.h"

#include <stdio.h>

#include "guard/codec/json_write.h"
#include "guard/model/component.h"
#include "guard/model/rehearsal.h"

/* A shell, and the runtimes, report death by a signal as 128 and the signal's number. */
#define FIRST_SIGNAL_CODE 128

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* The container's command and then its arguments. */
static void collect_words(const struct value *container, struct strings *words)
{
	VALUE_FOREACH (word, value_get(container, "command"))
		strings_add(words, text_or(word->text, ""));
	VALUE_FOREACH (word, value_get(container, "args"))
		strings_add(words, text_or(word->text, ""));
}

/* Without a command, the image decides what runs, and that could be anything. */
static const char *known_program(const struct value *container)
{
	const struct value *first = value_first(value_get(container, "command"));

	if (!first || !first->text)
		return NULL;

	return program_info(program_of_executable(first->text))->name;
}

/* The image's PATH is not known to us, so this goes by the usual names. */
static bool may_be_searched(const char *mount, const char *program)
{
	const char *name = base_name(mount);

	if (streq(name, program))
		return strstr(mount, "bin/") != NULL;
	return IS_ONE_OF(name, "bin", "sbin") || IS_ONE_OF(mount, "/usr", "/usr/local");
}

/* The rehearsal has no volumes, so it would run another program than the real pod, or none. */
static bool may_come_from_volume(const char *command, const struct value *container)
{
	if (command[0] != '/' && strchr(command, '/'))
		return true;

	VALUE_FOREACH (mount, value_get(container, "volumeMounts")) {
		AUTO_FREE char *path = xstrdup(text_or(value_text(mount, "mountPath"), ""));

		while (has_suffix(path, "/"))
			path[strlen(path) - 1] = '\0';

		const char *rest = after_prefix(command, path);
		if (rest && (rest[0] == '/' || rest[0] == '\0'))
			return true;
		if (command[0] != '/' && may_be_searched(path, command))
			return true;
	}
	return false;
}

/* Other sources name the real pod's containers, or objects in its namespace. */
static bool can_copy_variable(const struct value *variable)
{
	const struct value *source = value_get(variable, "valueFrom");

	return !source || value_get(source, "fieldRef");
}

static bool can_copy_environment(const struct value *container)
{
	VALUE_FOREACH (variable, value_get(container, "env"))
		if (!can_copy_variable(variable))
			return false;
	return value_count(value_get(container, "envFrom")) == 0;
}

static const char *find_obstacle(const struct value *container)
{
	AUTO(strings_clear) struct strings words = {0};
	bool whole_environment = can_copy_environment(container);

	collect_words(container, &words);
	if (is_empty(value_text(container, "image")))
		return "the container has no image";
	if (may_come_from_volume(words.items[0], container))
		return "the program may come from a volume, and a rehearsal mounts none";
	if (words.count > 1 && IS_ONE_OF(words.items[1], "gateway", "grpc-proxy"))
		return "the command runs one of etcd's proxies";

	/* A later --version=false would overrule ours, and the program would really start. */
	for (size_t i = 1; i < words.count; i++) {
		const char *word = words.items[i];
		const char *flag = word + strspn(word, "-");
		const char *variable = strstr(word, "$(");

		if (streq(flag, "version") || after_prefix(flag, "version="))
			return "the command has a --version of its own";
		if (variable && variable < word + strcspn(word, "="))
			return "a variable could stand for a whole flag";
		if (variable && !whole_environment)
			return "a flag may use a variable that only the real pod has";
	}
	return NULL;
}

struct rehearsal_plan rehearsal_plan(const struct manifest *manifest)
{
	const struct value *spec = value_get(manifest->document.root, "spec");

	VALUE_FOREACH (container, value_get(spec, "containers")) {
		const char *program = known_program(container);
		if (!program)
			continue;

		const char *obstacle = find_obstacle(container);
		if (obstacle)
			return (struct rehearsal_plan){.obstacle = obstacle};
		return (struct rehearsal_plan){
		        .program = program,
		        .image = value_text(container, "image"),
		        .never_pulls = streq(value_text(container, "imagePullPolicy"), "Never"),
		        .container = container,
		};
	}
	return (struct rehearsal_plan){
	        .obstacle =
	                "no container's command is etcd, kube-apiserver, kube-controller-manager or kube-scheduler",
	};
}

static void copy_member(struct json_writer *json, const struct value *object, const char *key)
{
	const struct value *member = value_get(object, key);

	if (member)
		json_put_value(json, key, member);
}

static void write_container(struct json_writer *json, const struct value *container)
{
	AUTO(strings_clear) struct strings words = {0};

	json_begin_object(json, NULL);
	json_put_string(json, "name", "rehearsal");
	copy_member(json, container, "image");
	copy_member(json, container, "imagePullPolicy");

	/* --version goes first. At the end, a flag that lacks its value would swallow it. */
	collect_words(container, &words);
	json_begin_array(json, "command");
	ARRAY_FOREACH (word, words) {
		json_put_string(json, NULL, *word);
		if (word == words.items)
			json_put_string(json, NULL, "--version");
	}
	json_end_array(json);

	json_begin_array(json, "env");
	VALUE_FOREACH (variable, value_get(container, "env"))
		if (can_copy_variable(variable))
			json_put_value(json, NULL, variable);
	json_end_array(json);

	/* No capability is dropped: the official kube-apiserver has a file capability, and would not start.
	 */
	json_begin_object(json, "securityContext");
	json_put_bool(json, "readOnlyRootFilesystem", true);
	json_put_bool(json, "allowPrivilegeEscalation", false);
	json_end_object(json);
	json_end_object(json);
}

/*
 * The pod is built up from nothing rather than pared down, so no field that we do not know can do harm. It
 * has no volumes, not even read-only ones: the kubelet would create their directories, and parsing flags
 * reads no file.
 */
void rehearsal_write_pod(const struct rehearsal_plan *plan, const char *name, struct buffer *out)
{
	AUTO(json_writer_clear) struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_string(&json, "apiVersion", "v1");
	json_put_string(&json, "kind", "Pod");

	json_begin_object(&json, "metadata");
	json_put_string(&json, "name", name);
	json_put_string(&json, "namespace", REHEARSAL_NAMESPACE);
	json_end_object(&json);

	json_begin_object(&json, "spec");
	json_put_string(&json, "restartPolicy", "Never");
	json_put_integer(&json, "terminationGracePeriodSeconds", 1);
	/* A network of its own would need a CNI plugin, which a control plane must be able to do without. */
	json_put_bool(&json, "hostNetwork", true);
	json_put_string(&json, "dnsPolicy", "Default");
	json_begin_array(&json, "containers");
	write_container(&json, plan->container);
	json_end_array(&json);
	json_end_object(&json);

	json_end_object(&json);
	buffer_append(out, json.out.data, json.out.size);
}

static struct rehearsal_judgement PRINTF_LIKE(2)
        judgement(enum rehearsal_outcome outcome, const char *format, ...)
{
	struct rehearsal_judgement result = {.outcome = outcome};
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.reason, sizeof result.reason, format, arguments);
	va_end(arguments);
	return result;
}

static struct rehearsal_judgement judge_exit(const struct rehearsal_plan *plan,
                                             const struct runtime_container *container)
{
	const char *message = text_or(container->message, "");
	long long code = container->exit_code;
	struct rehearsal_judgement result;

	if (code == 0)
		return (struct rehearsal_judgement){.outcome = REHEARSAL_PASSED};

	/* runc's words for a program that is looked up in PATH, and for one that is given by its path. */
	if (strstr(message, "executable file not found") ||
	    (strstr(message, "exec: ") && strstr(message, "no such file or directory")))
		return judgement(REHEARSAL_FAILED,
		                 "the image %.200s has no %s where the command looks for it", plan->image,
		                 plan->program);

	/* A kill, or a fault of the runtime, is not the manifest's doing. */
	if (code < 0 || code >= FIRST_SIGNAL_CODE)
		return judgement(REHEARSAL_SKIPPED, "its container ended with code %lld (%s)", code,
		                 text_or(message, text_or(container->reason, "no reason given")));

	result = judgement(REHEARSAL_FAILED, "%s exited with code %lld", plan->program, code);
	result.container = container;
	return result;
}

struct rehearsal_judgement rehearsal_judge(const struct rehearsal_plan *plan,
                                           const struct rehearsal_evidence *evidence, msec_t now)
{
	const struct sandbox *sandbox = evidence->sandbox;
	msec_t elapsed = now - evidence->started_at;

	if (sandbox && sandbox->containers.count > 0) {
		const struct runtime_container *container = &sandbox->containers.items[0];

		if (container->has_status && container->state == RUNTIME_STATE_EXITED)
			return judge_exit(plan, container);
	}

	if (evidence->image == IMAGE_ABSENT && plan->never_pulls)
		return judgement(REHEARSAL_NO_IMAGE,
		                 "the image %.200s is not on this node, and imagePullPolicy is Never",
		                 plan->image);

	if (!sandbox && elapsed >= REHEARSAL_PICK_UP)
		return judgement(REHEARSAL_SKIPPED, "the kubelet did not start its pod within %s",
		                 duration_text(REHEARSAL_PICK_UP).text);
	if (!sandbox)
		return judgement(REHEARSAL_PENDING, "waiting for the kubelet");

	if (evidence->image == IMAGE_ABSENT && elapsed >= REHEARSAL_PULL)
		return judgement(REHEARSAL_NO_IMAGE,
		                 "the image %.200s is not on this node, and was not pulled within %s",
		                 plan->image, duration_text(REHEARSAL_PULL).text);
	if (evidence->image == IMAGE_ABSENT)
		return judgement(REHEARSAL_PENDING, "waiting for the image %.200s", plan->image);

	if (now - later(evidence->started_at, evidence->image_absent_at) >= REHEARSAL_RUN)
		return judgement(REHEARSAL_SKIPPED, "its container did not run to its end within %s",
		                 duration_text(REHEARSAL_RUN).text);
	return judgement(REHEARSAL_PENDING, "waiting for %s --version", plan->program);
}

/* Kubernetes' programs print "Error: ..." after their usage text, and etcd its complaint just before. */
const char *rehearsal_complaint(const struct strings *log)
{
	if (log->count == 0)
		return NULL;
	ARRAY_FOREACH (line, *log)
		if (after_prefix(*line, "Error: "))
			return *line;
	for (size_t i = 1; i < log->count; i++)
		if (after_prefix(log->items[i], "Usage:"))
			return log->items[i - 1];
	return log->items[log->count - 1];
}
