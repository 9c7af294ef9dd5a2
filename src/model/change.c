/* A stored change as JSON. */
#include "guard/model/change.h"

static const char *const kind_names[] = {
        [CHANGE_NOTHING] = "nothing",       [CHANGE_ADOPTION] = "adoption",
        [CHANGE_UNFINISHED] = "unfinished", [CHANGE_RESTART] = "restart",
        [CHANGE_NEW_POD] = "new-pod",       [CHANGE_REPAIR] = "repair",
        [CHANGE_UPDATE] = "update",         NULL,
};
static const char *const fallback_names[] = {
        [FALLBACK_NONE] = "none", [FALLBACK_REVISION] = "revision", [FALLBACK_REMOVAL] = "removal", NULL};
static const char *const phase_names[] = {
        [CHANGE_ON_TRIAL] = "try", [CHANGE_GOING_BACK] = "go-back", [CHANGE_FAILED] = "failed", NULL};

void stored_change_format(const struct stored_change *stored, struct buffer *text)
{
	const struct change *change = &stored->change;
	struct json_writer json = {0};

	json_begin_object(&json, NULL);
	json_put_integer(&json, "version", CHANGE_FORMAT_VERSION);
	json_put_integer(&json, "started_at", stored->started_at);
	json_put_integer(&json, "booted_at", stored->booted_at);
	json_put_string(&json, "kind", kind_names[change->kind]);
	json_put_string(&json, "phase", phase_names[stored->phase]);
	json_put_string(&json, "fallback", fallback_names[change->fallback]);
	json_put_bool(&json, "goes_back_at_boot", change->goes_back_at_boot);
	json_put_integer(&json, "floor_major", change->floor.major);
	json_put_integer(&json, "floor_minor", change->floor.minor);
	json_put_bool(&json, "keys_go_back", stored->keys_go_back);
	json_put_string(&json, "verify", stored->verify);
	baseline_write_json(&stored->baseline, &json, "baseline");
	json_end_object(&json);

	buffer_clear(text);
	*text = json.out;
}

/* The member's place among the names. */
static unsigned read_choice(struct reader *in, const struct value *root, const char *key,
                            const char *const *names)
{
	for (unsigned i = 0; names[i]; i++)
		if (streq(value_text(root, key), names[i]))
			return i;
	reader_reject(in, value_get(root, key) ? value_get(root, key) : root,
	              "a word that this release knows");
	return 0;
}

int stored_change_parse(const struct value *root, struct stored_change *stored, struct error *err)
{
	struct reader in = {0};

	stored->change = (struct change){
	        .kind = read_choice(&in, root, "kind", kind_names),
	        .fallback = read_choice(&in, root, "fallback", fallback_names),
	        .goes_back_at_boot = read_bool(&in, root, "goes_back_at_boot"),
	        .floor = {.major = read_integer(&in, root, "floor_major"),
	                  .minor = read_integer(&in, root, "floor_minor")},
	};
	stored->phase = read_choice(&in, root, "phase", phase_names);
	stored->started_at = read_integer(&in, root, "started_at");
	stored->booted_at = clamp(read_integer(&in, root, "booted_at"), 0, NEVER);
	stored->keys_go_back = read_bool(&in, root, "keys_go_back");
	stored->verify = xstrdup(value_text(root, "verify"));
	if (reader_finish(&in, err) < 0)
		return -1;
	return baseline_parse(value_get(root, "baseline"), &stored->baseline, err);
}

void stored_change_clear(struct stored_change *stored)
{
	baseline_clear(&stored->baseline);
	free(stored->verify);
	*stored = (struct stored_change){0};
}
