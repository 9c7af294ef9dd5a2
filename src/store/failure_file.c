/* A failed trial as JSON. docs/trial.md has the format. */
#include "guard/store/failure_file.h"

#include <inttypes.h>

#include "guard/codec/json_write.h"
#include "guard/store/records.h"

#define FAILURE_VERSION 1

int failure_file_write(struct store *store, const char *pod, const struct trial_failure *failure, char **path,
                       struct error *err)
{
	AUTO_FREE char *name = xformat("%s.%" PRId64 ".failure", pod, failure->version.revision);
	AUTO(json_writer_clear) struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", FAILURE_VERSION);
	json_put_integer(&json, "revision", failure->version.revision);
	json_put_string(&json, "manifest_sha256", failure->version.manifest.hex);
	json_put_integer(&json, "at", failure->at);
	json_put_bool(&json, "rolled_back", failure->rolled_back);
	json_put_string(&json, "reason", failure->reason);
	json_put_strings(&json, "log", failure->log);
	json_end_object(&json);

	if (records_replace_file(store, name, &json.out, err) < 0)
		return -1;
	*path = xformat("%s/%s", store->records.path, name);
	return dir_sync(&store->records, err);
}
