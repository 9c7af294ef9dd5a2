/* The lock is an open file description lock, because `status` can test that without taking it. */
#include "guard/store/handover_file.h"

#include <errno.h>
#include <fcntl.h>

#include "guard/base/file.h"
#include "guard/codec/json_write.h"
#include "guard/model/names.h"
#include "guard/model/rehearsal.h"
#include "guard/store/records.h"
#include "guard/store/stored_file.h"

/* installer-guard-resume.path watches for this name. */
#define FILE_NAME "api-server.handover"
#define FORMAT_VERSION 1

static const char *const phase_names[] = {[HANDOVER_STARTING] = "starting",
                                          [HANDOVER_SERVING] = "serving",
                                          [HANDOVER_CLEANING_UP] = "cleaning-up"};

const char *handover_phase_name(enum handover_phase phase)
{
	return phase_names[phase];
}

void stored_handover_clear(struct stored_handover *stored)
{
	arena_clear(&stored->arena);
	*stored = (struct stored_handover){0};
}

static bool is_name(const char *text)
{
	return text && is_dns_subdomain(text);
}

static int parse(const struct value *root, struct stored_handover *stored, struct error *err)
{
	struct reader in = {.arena = &stored->arena};
	int64_t port = read_integer(&in, root, "port");
	size_t phase = 0;

	while (phase < LENGTH_OF(phase_names) && !streq(value_text(root, "phase"), phase_names[phase]))
		phase++;
	stored->pod = read_string(&in, root, "pod");
	stored->started_at = clamp(read_integer(&in, root, "started_at"), 0, NEVER);
	stored->stand_in = read_string(&in, root, "stand_in");
	digest_parse(value_text(root, "manifest_sha256"), &stored->manifest);
	stored->slice = read_string(&in, root, "slice");
	stored->node = read_string(&in, root, "node");
	stored->manifest_dir = read_string(&in, root, "manifest_dir");
	stored->runtime_endpoint = read_string(&in, root, "runtime_endpoint");
	stored->kubeconfig = read_string(&in, root, "kubeconfig");
	stored->context = read_string(&in, root, "context");
	if (reader_finish(&in, err) < 0)
		return -1;

	/* The names say what to delete, so none may lead to anything but our own. */
	if (!is_name(stored->stand_in) || !after_prefix(stored->stand_in, REHEARSAL_PREFIX) ||
	    (stored->slice && (!is_name(stored->slice) || !after_prefix(stored->slice, "installer-guard-"))))
		return fail(err, FAILURE_GENERAL, "it names a pod or an EndpointSlice that is not ours");
	if (!stored->pod || strchr(stored->pod, '/') || !stored->node || !stored->manifest_dir ||
	    phase == LENGTH_OF(phase_names) || port < 1 || port > UINT16_MAX)
		return fail(err, FAILURE_GENERAL, "it lacks a valid pod, node, manifest_dir, phase or port");
	stored->phase = (enum handover_phase)phase;
	stored->port = (int)port;
	return 0;
}

enum lookup handover_file_read(const struct store *store, struct stored_handover *stored, struct error *err)
{
	static const struct stored_kind kind = {
	        .version = FORMAT_VERSION,
	        .noun = "the handover",
	        .advice =
	                "Use the installer-guard that wrote it. Or end the process handover-steer, delete any EndpointSlice installer-guard-* in the namespace default, and remove the file",
	};
	AUTO(stored_file_clear) struct stored_file file = {0};
	enum lookup lookup = stored_file_read(&store->records, FILE_NAME, &kind, &file, err);

	if (lookup != LOOKUP_FOUND)
		return lookup;
	if (parse(file.document.root, stored, err) < 0) {
		stored_file_refuse(&file, err);
		return LOOKUP_FAILED;
	}

	AUTO(close_fd)
	int fd = openat(store->records.fd, FILE_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct flock lock = {.l_type = F_WRLCK};
	stored->is_abandoned = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
	return LOOKUP_FOUND;
}

int handover_file_adopt(const struct store *store, int *lock, struct error *err)
{
	close_fd(lock);
	*lock = openat(store->records.fd, FILE_NAME, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (*lock >= 0 && fcntl(*lock, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
		return 0;

	close_fd(lock);
	if (errno == ENOENT || errno == EAGAIN)
		return 0;
	return fail_errno(err, FAILURE_GENERAL, "cannot lock %s/" FILE_NAME, store->records.path);
}

int handover_file_write(struct store *store, const struct stored_handover *stored, int *lock,
                        struct error *err)
{
	AUTO(json_writer_clear) struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", FORMAT_VERSION);
	json_put_string(&json, "pod", stored->pod);
	json_put_string(&json, "phase", phase_names[stored->phase]);
	json_put_integer(&json, "started_at", stored->started_at);
	json_put_string(&json, "stand_in", stored->stand_in);
	json_put_string(&json, "manifest_sha256", stored->manifest.hex);
	json_put_integer(&json, "port", stored->port);
	json_put_string(&json, "slice", stored->slice);
	json_put_string(&json, "node", stored->node);
	json_put_string(&json, "manifest_dir", stored->manifest_dir);
	json_put_string(&json, "runtime_endpoint", stored->runtime_endpoint);
	json_put_string(&json, "kubeconfig", stored->kubeconfig);
	json_put_string(&json, "context", stored->context);
	json_end_object(&json);

	if (records_replace_file(store, FILE_NAME, &json.out, err) < 0)
		return -1;
	if (handover_file_adopt(store, lock, err) < 0)
		return -1;
	return dir_sync(&store->records, err);
}

/* Nothing is synced: a file that a power cut brings back only makes `resume` look for leftovers once more. */
int handover_file_remove(const struct store *store, struct error *err)
{
	return dir_remove(&store->records, FILE_NAME, err);
}
