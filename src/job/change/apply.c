/* Works out which pod a manifest changes, and the text that goes live. install.c does the rest. */
#include "guard/job/change/apply.h"

#include <inttypes.h>

#include "ending.h"
#include "guard/base/diff.h"
#include "guard/base/file.h"
#include "guard/base/limits.h"
#include "guard/job/life/kubeadm.h"
#include "guard/model/restart_mark.h"
#include "guard/model/side_file_diff.h"
#include "guard/store/find_pod.h"
#include "guard/store/side_files.h"
#include "shutdown_hint.h"

void apply_clear(struct apply *apply)
{
	install_clear(&apply->install);
	strings_clear(&apply->diff);
	buffer_clear(&apply->typed_text);
	free(apply->pod);
	*apply = (struct apply){0};
}

static int read_bundle(struct bundle *bundle, const struct buffer *text, struct error *err)
{
	struct buffer copy = {0};

	buffer_append(&copy, buffer_text(text), text->size);
	bundle_clear(bundle);
	return bundle_read_plain(bundle, &copy, err);
}

static int choose_pod(struct apply *apply, struct error *err)
{
	AUTO(store_close) struct store store = {0};
	AUTO_FREE char *stem = manifest_stem(basename(apply->request.manifest_file));

	if (apply->request.source.pod) {
		apply->pod = xstrdup(apply->request.source.pod);
		return 0;
	}
	if (store_open(apply->session->layout, &store, err) < 0)
		return -1;
	return find_pod(&store, &apply->install.bundle.main, stem, &apply->pod, err);
}

static int compare_side_files(struct apply *apply, const struct disk *disk, bool *any_differs,
                              struct error *err)
{
	ARRAY_FOREACH (file, *apply->request.validation.side_files) {
		AUTO(buffer_clear) struct buffer on_host = {0};
		struct error ignored = {0};
		enum side_file_news news;

		if (side_file_compare(&disk->store, &disk->snapshot, file, &news, err) < 0)
			return -1;
		if (news == SIDE_FILE_UNTRACKED)
			report_warning(
			        apply->session->report,
			        "%s is its own source, so a rollback cannot undo what has been changed in it so far",
			        file->name);
		if (news == SIDE_FILE_SAME)
			continue;
		/* A file that is new is compared with nothing. */
		file_read(file->name, LIMIT_OBJECT, &on_host, &ignored);
		side_file_diff(file->name, &on_host, &file->content, &apply->diff);
		*any_differs = true;
	}
	return 0;
}

int apply_prepare(struct apply *apply, struct session *session, const struct install_request *request,
                  const struct buffer *text, struct error *err)
{
	struct bundle *bundle = &apply->install.bundle;
	AUTO(disk_clear) struct disk disk = {0};
	const struct live_manifest *live = &disk.snapshot.live;
	AUTO(buffer_clear) struct buffer final_text = {0};
	struct error problem = {0};
	bool side_files_change = false;

	report_be_brief(session->report);
	apply->session = session;
	apply->request = *request;
	if (read_bundle(bundle, text, &problem) < 0) {
		/* The validator has more to say about a file that is no Pod. */
		if (validate_plain(&request->validation, request->manifest_file, text, err) == 0)
			*err = problem;
		return -1;
	}
	if (choose_pod(apply, err) < 0)
		return -1;
	if (disk_read(session->layout, apply->pod, &disk, err) < 0)
		return -1;
	if (request->validation.side_files && compare_side_files(apply, &disk, &side_files_change, err) < 0)
		return -1;

	if (request->terms.is_in_place)
		buffer_append(&final_text, text->data, text->size);
	else if (request->terms.is_restart)
		restart_mark_renew(text, &bundle->main, restart_mark_of(&live->manifest), wall_now(),
		                   &final_text);
	else
		final_text = apply_final_text(live, bundle, side_files_change, wall_now());
	buffer_append(&apply->typed_text, text->data, text->size);
	apply->request.source = (struct revision_source){.pod = apply->pod, .revision = NO_REVISION};
	if (!request->terms.is_restart)
		apply->request.typed_text = &apply->typed_text;
	if (read_bundle(bundle, &final_text, err) < 0)
		return -1;

	kubeadm_warn_of_lost(session, &disk, &bundle->main);

	AUTO_FREE char *live_path = xformat("%s/%s", session->layout->manifest_dir, disk.snapshot.live_name);
	if (!request->terms.is_restart)
		diff_files(live_path, request->replaced_text ?: &live->text, request->manifest_file,
		           &bundle->main_text, &apply->diff);
	return 0;
}

/* Says what holds for a change that is live, and that an install has no reason to say. */
static void conclude(const struct apply *apply, struct verdict *verdict)
{
	const struct install *install = &apply->install;
	const struct layout *layout = apply->session->layout;
	const char *section = kubeadm_section(&install->bundle.main);

	if (verdict->kind == VERDICT_OK && !install->request.terms.confirms && install->commit.changed) {
		verdict_set(
		        verdict, VERDICT_UNCONFIRMED,
		        "revision %" PRId64
		        " of %s is live, but with neither the API server nor a container runtime it cannot be confirmed",
		        install->commit.version.revision, apply->pod);
		ending_advise_unconfirmed(layout, apply->pod, install->change.kind, verdict);
	}

	if (verdict->kind == VERDICT_OK && section && install->change.restarts_pod &&
	    !apply->request.terms.is_restart && !apply->request.terms.is_start)
		report_detail(
		        apply->session->report, 0,
		        "note: 'kubeadm upgrade' will discard this change, unless it gets the patches from '%s'",
		        our_command(layout, "patches DIR").text);
	if (verdict->kind == VERDICT_OK && install->change.restarts_pod && !install->change.pod_is_down &&
	    !install->handover && !apply->request.terms.is_start)
		shutdown_hint_give(apply->session, apply->pod, &install->bundle.main);
}

int apply_run(struct apply *apply, msec_t timeout, struct verdict *verdict, struct error *err)
{
	if (install_run(&apply->install, apply->session, &apply->request, deadline_in(timeout), verdict,
	                err) < 0)
		return -1;
	if (apply->install.committed && !apply->session->dry_run)
		conclude(apply, verdict);
	ending_of_trial(apply->session->report, apply->pod, &apply->install.trial.outcome, verdict);
	return 0;
}
