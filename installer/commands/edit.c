/* installer-guard edit: opens a copy of the live manifest in an editor, and applies it. */
#include <stdio.h>
#include <unistd.h>

#include "cli/draft.h"
#include "commands/change.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/base/signals.h"

static const struct flag flags[] = {
        {.group = new_manifest_flags},
        {.group = change_flags},
        {0},
};

struct edit {
	char *pod;
	/* As it was when the editor first opened. */
	struct disk original;
	struct draft draft;
	struct bundle_files side_files;
	struct install_request request;
	struct apply apply;
};

static void edit_clear(struct edit *edit)
{
	apply_clear(&edit->apply);
	bundle_files_clear(&edit->side_files);
	draft_clear(&edit->draft);
	disk_clear(&edit->original);
	free(edit->pod);
}

static int begin(struct invocation *invocation, struct edit *edit, struct error *err)
{
	const struct snapshot *original = &edit->original.snapshot;

	if (change_request_from(invocation, &edit->request, err) < 0)
		return -1;
	if (change_read_live(invocation, &edit->pod, &edit->original, err) < 0)
		return -1;
	if (change_load_files(invocation, SIDE_DIRECTORY_MUST_EXIST, &edit->side_files, &edit->request, err) <
	    0)
		return -1;
	if (draft_create(&edit->draft, original->live_name, &original->live.text, err) < 0) {
		draft_remove(&edit->draft);
		draft_clear(&edit->draft);
		return -1;
	}

	edit->request.manifest_file = original->live_name;
	edit->request.source.pod = original->name;
	edit->request.based_on = &original->live.version.manifest;
	return 0;
}

static int edit_and_apply(struct invocation *invocation, struct edit *edit, struct error *err)
{
	AUTO(buffer_clear) struct buffer text = {0};

	/* Standard output may be kept for the JSON document. */
	if (draft_edit(&edit->draft, invocation->json ? STDERR_FILENO : STDOUT_FILENO, err) < 0)
		return -1;
	if (file_read(edit->draft.path, LIMIT_OBJECT, &text, err) < 0)
		return -1;

	if (buffer_equal(&text, &edit->original.snapshot.live.text) && edit->side_files.count == 0) {
		edit->apply.install.state = STATE_UNCHANGED;
		report_detail(&invocation->report, 0, "%s was left as it is", edit->request.manifest_file);
		return 0;
	}
	return change_run(invocation, &edit->request, &text, &edit->apply, err);
}

/* With no terminal there is nobody to ask. */
static bool wants_another_try(struct invocation *invocation, const struct error *refusal)
{
	char answer[64];

	if (!isatty(STDIN_FILENO))
		return false;
	report_detail(&invocation->report, 0, "refused: %s", refusal->message);
	for (;;) {
		fputs("Nothing was changed. Edit it again? [Y/n] ", stderr);
		if (!fgets(answer, sizeof answer, stdin)) {
			fputc('\n', stderr);
			return false;
		}
		if (strchr("yY\n", answer[0]))
			return true;
		if (strchr("nN", answer[0]))
			return false;
	}
}

static int edit_until_accepted(struct invocation *invocation, struct edit *edit, struct error *err)
{
	for (;;) {
		if (edit_and_apply(invocation, edit, err) == 0)
			return 0;
		if (err->code != FAILURE_INPUT || edit->apply.install.committed ||
		    !wants_another_try(invocation, err)) {
			signals_check(err);
			return -1;
		}
		apply_clear(&edit->apply);
		session_disconnect(&invocation->session);
	}
}

/* The draft goes only if it holds no work: it is as it was made, it is live, or the editor has deleted it. */
static void keep_or_remove_draft(struct invocation *invocation, const struct edit *edit, bool is_live)
{
	AUTO(buffer_clear) struct buffer text = {0};
	const char *path = edit->draft.path;
	struct error ignored;

	if (!path)
		return;
	if (is_live || access(path, F_OK) < 0 ||
	    (file_read(path, LIMIT_OBJECT, &text, &ignored) == 0 &&
	     buffer_equal(&text, &edit->original.snapshot.live.text))) {
		draft_remove(&edit->draft);
		return;
	}
	report_detail(&invocation->report, 0,
	              "your edit is kept in %s; to take it up again, edit that file and run '%s'", path,
	              our_command(&invocation->layout, "apply %s", shell_word(path).text).text);
}

static int run(struct invocation *invocation, struct error *err)
{
	AUTO(edit_clear) struct edit edit = {0};
	int outcome = begin(invocation, &edit, err);

	if (outcome == 0)
		outcome = edit_until_accepted(invocation, &edit, err);

	bool is_live = edit.apply.install.committed && !invocation->common.dry_run &&
	               invocation->verdict.kind != VERDICT_ROLLED_BACK;
	keep_or_remove_draft(invocation, &edit, outcome == 0 && is_live);
	change_print_result(invocation, edit.pod, &edit.apply);
	return outcome;
}

static const struct example examples[] = {
        {.purpose = "Change a flag of the API server", .command = "installer-guard edit kube-apiserver"},
        {0},
};

const struct command edit_command = {
        .name = "edit",
        .summary = "Edit a static pod's manifest, and apply the result",
        .description =
                "Opens a copy of the live manifest in VISUAL, EDITOR or vi, and then does as 'apply' does. After a refusal it offers the editor again. An edit that does not go live is kept, and its path is shown. If someone else has changed the live manifest meanwhile, nothing is changed.",
        .examples = examples,
        .arguments = {.kind = ARGUMENT_POD, .usage = "POD", .least = 1, .most = 1},
        .flags = flags,
        .options_size = sizeof(struct change_options),
        .has_dry_run = true,
        .uses_manifests = true,
        .run = run,
};
