/* installer-guard patches: writes the patches with which `kubeadm upgrade` keeps an admin's changes. */
#include "guard/job/life/patches.h"

#include "cli/output.h"

#define SERVER_PATIENCE SECONDS(10)

struct patches_options {
	bool offline;
};

static const struct flag flags[] = {
        {.name = "offline",
         .type = FLAG_SWITCH,
         .offset = offsetof(struct patches_options, offline),
         .help = "Do without kubeadm's configuration. Changes from before the oldest revision are then missed."},
        {0},
};

static int read_configuration(struct invocation *invocation, struct document *configuration,
                              struct error *err)
{
	const struct deadline deadline = deadline_in(earlier(invocation->common.timeout, SERVER_PATIENCE));

	if (session_connect(&invocation->session, err) == 0 &&
	    kubeadm_read_configuration(&invocation->session, deadline, configuration, err) == 0)
		return 0;
	err->advice[0] = '\0';
	error_prefix(err, "kubeadm's configuration tells which changes need a patch");
	return fail_advising(err, "With --offline, only the revisions on this node tell");
}

static void print_json(struct invocation *invocation, enum state state, const struct patches *patches)
{
	struct json_writer *json = result_begin(invocation, state);

	json_put_bool(json, "changed", patches->changed);
	json_begin_array(json, "pods");
	ARRAY_FOREACH (pod, patches->pods) {
		json_begin_object(json, NULL);
		json_put_string(json, "pod", pod->pod);
		json_put_strings(json, "keeps", &pod->changes);
		json_put_strings(json, "files", &pod->files);
		json_end_object(json);
	}
	json_end_array(json);
}

static void print_lines(const struct patches *patches)
{
	ARRAY_FOREACH (pod, patches->pods) {
		AUTO(buffer_clear) struct buffer changes = {0};

		strings_join(&pod->changes, ", ", &changes);
		print_line(TONE_PLAIN, "%s: %s", pod->pod, text_or(changes.data, "no change needs a patch"));
		ARRAY_FOREACH (file, pod->files)
			print_line(TONE_PLAIN, "  %s", *file);
	}
	fflush(stdout);
}

static int run(struct invocation *invocation, struct error *err)
{
	const struct patches_options *options = invocation->options;
	const char *directory = invocation->arguments.items[0];
	AUTO(document_clear) struct document configuration = {0};
	AUTO(patches_clear) struct patches patches = {0};

	invocation_name_node(invocation);
	if (is_empty(directory))
		return fail(err, FAILURE_INPUT, "the directory's name is empty");
	if (!options->offline && read_configuration(invocation, &configuration, err) < 0)
		return -1;

	const struct patches_request request = {.directory = directory,
	                                        .configuration = configuration.root,
	                                        .deadline = invocation->deadline};
	if (patches_write(&invocation->session, &request, &patches, &invocation->verdict, err) < 0)
		return -1;

	const enum state state = patches.changed ? STATE_WRITTEN : STATE_UNCHANGED;
	if (invocation->json)
		print_json(invocation, state, &patches);
	else
		print_lines(&patches);
	if (!invocation->common.dry_run && invocation->verdict.kind == VERDICT_OK)
		report_state(
		        &invocation->report, &(struct notice){.state = state},
		        "the patches are up to date; pass '--patches %s' to 'kubeadm upgrade' on this node",
		        shell_word(directory).text);
	return 0;
}

static const struct example examples[] = {
        {.purpose = "On each node, before 'kubeadm upgrade apply VERSION --patches /etc/kubernetes/patches'",
         .command = "installer-guard patches /etc/kubernetes/patches"},
        {0},
};

const struct command patches_command = {
        .name = "patches",
        .summary = "Write the patches that keep your changes in 'kubeadm upgrade'",
        .description =
                "Writes a patch for each flag, mount and field of this node's control plane that kubeadm would not write itself. The image is never among them. Its files in DIR have 'installer-guard' in their names, and it leaves all others alone. Run it again after each change.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_FILE, .usage = "DIR", .least = 1, .most = 1},
        .flags = flags,
        .options_size = sizeof(struct patches_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
