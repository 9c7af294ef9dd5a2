/* The holder is in the Lease's spec, where kubectl shows it. The mark and the failure are annotations. */
#include "guard/model/turn_lease.h"

#include <inttypes.h>
#include <stdio.h>

#define KEY(name) "installer-guard/" name
#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%s", text_or(text, ""))

struct turn_name turn_lease_name(const char *pod_name)
{
	struct turn_name name;

	snprintf(name.text, sizeof name.text, TURN_LEASE_PREFIX "%s", pod_name);
	return name;
}

struct turn_name turn_holder_node(const struct turn_holder *holder)
{
	struct turn_name node;

	snprintf(node.text, sizeof node.text, "%.*s", (int)strcspn(holder->id, "_"), holder->id);
	return node;
}

bool turn_holder_is_on(const struct turn_holder *holder, const char *node)
{
	return !is_empty(holder->id) && streq(turn_holder_node(holder).text, node);
}

static struct turn_mark parse_mark(const struct value *annotations)
{
	struct turn_mark mark = {.is_set = true};
	int64_t read_after = parse_number(value_text(annotations, KEY("read-after-ms")));
	int64_t ready_for = parse_number(value_text(annotations, KEY("ready-for-ms")));

	mark.is_reservation = streq(value_text(annotations, KEY("reserved")), "true");
	COPY_TEXT(mark.boot_id, value_text(annotations, KEY("boot-id")));
	digest_parse(value_text(annotations, KEY("manifest")), &mark.manifest);
	digest_parse(value_text(annotations, KEY("change")), &mark.change.exact);
	digest_parse(value_text(annotations, KEY("change-shape")), &mark.change.shape);
	COPY_TEXT(mark.replaced_hash, value_text(annotations, KEY("replaced-hash")));
	COPY_TEXT(mark.replaced_seen, value_text(annotations, KEY("replaced-seen")));
	mark.replaced_started = later(parse_number(value_text(annotations, KEY("replaced-started-ms"))), 0);
	mark.read_after = clamp(read_after, 0, NEVER);
	mark.on_trial = ready_for >= 0;
	mark.ready_for = clamp(ready_for, 0, NEVER / 2);
	return mark;
}

/* The keys of the latest failure have no number. */
static struct turn_name failure_key(const char *field, size_t index)
{
	struct turn_name key;

	if (index == 0)
		snprintf(key.text, sizeof key.text, KEY("failed-%s"), field);
	else
		snprintf(key.text, sizeof key.text, KEY("failed-%s.%zu"), field, index);
	return key;
}

/* The list ends at the first gap, so an admin forgets every failure by removing one annotation. */
static void parse_failures(const struct value *annotations, struct turn_lease *lease)
{
	for (size_t i = 0; i < MOST_FAILED_CHANGES; i++) {
		struct failed_change *failure = &lease->failures[i];

		COPY_TEXT(failure->holder.id, value_text(annotations, failure_key("by", i).text));
		if (is_empty(failure->holder.id))
			return;
		COPY_TEXT(failure->reason, value_text(annotations, failure_key("because", i).text));
		failure->is_still_live =
		        streq(value_text(annotations, failure_key("and-live", i).text), "true");
		digest_parse(value_text(annotations, failure_key("change", i).text), &failure->change.exact);
		digest_parse(value_text(annotations, failure_key("change-shape", i).text),
		             &failure->change.shape);
	}
}

struct turn_lease turn_lease_parse(const struct value *object)
{
	const struct value *metadata = value_get(object, "metadata");
	const struct value *annotations = value_get(metadata, "annotations");
	const struct value *spec = value_get(object, "spec");
	struct turn_lease lease = {0};

	COPY_TEXT(lease.uid, value_text(metadata, "uid"));
	COPY_TEXT(lease.version, value_text(metadata, "resourceVersion"));
	COPY_TEXT(lease.holder.id, value_text(spec, "holderIdentity"));
	if (!timestamp_parse(text_or(value_text(spec, "acquireTime"), ""), &lease.since))
		lease.since = 0;

	/* An admin who frees the Lease by hand leaves the mark behind, and it is not the next holder's. */
	if (turn_is_held(&lease) && streq(value_text(annotations, KEY("marked-by")), lease.holder.id))
		lease.mark = parse_mark(annotations);

	parse_failures(annotations, &lease);
	return lease;
}

/* An annotation is always a string. */
static void put_number(struct json_writer *json, const char *key, int64_t number)
{
	AUTO_FREE char *text = xformat("%" PRId64, number);

	json_put_string(json, key, text);
}

/* One control character in an annotation makes `kubectl get lease -o yaml` fail for the whole namespace. */
static void put_text(struct json_writer *json, const char *key, const char *text)
{
	AUTO_FREE char *plain = xstrdup(text);

	for (char *byte = plain; *byte; byte++)
		if (*byte < ' ' || *byte > '~')
			*byte = '?';
	json_put_string(json, key, plain);
}

static void format_annotations(const struct turn_lease *lease, struct json_writer *json)
{
	const struct turn_mark *mark = &lease->mark;

	json_begin_object(json, "annotations");
	if (mark->is_set) {
		put_text(json, KEY("marked-by"), lease->holder.id);
		json_put_string(json, KEY("manifest"), mark->manifest.hex);
		json_put_string(json, KEY("change"), mark->change.exact.hex);
		json_put_string(json, KEY("change-shape"), mark->change.shape.hex);
		put_text(json, KEY("replaced-hash"), mark->replaced_hash);
		put_text(json, KEY("replaced-seen"), mark->replaced_seen);
		put_number(json, KEY("replaced-started-ms"), mark->replaced_started);
		if (mark->is_reservation)
			json_put_string(json, KEY("reserved"), "true");
		if (!is_empty(mark->boot_id))
			put_text(json, KEY("boot-id"), mark->boot_id);
		if (mark->read_after)
			put_number(json, KEY("read-after-ms"), mark->read_after);
		if (mark->on_trial)
			put_number(json, KEY("ready-for-ms"), mark->ready_for);
	}
	for (size_t i = 0; i < MOST_FAILED_CHANGES && !is_empty(lease->failures[i].holder.id); i++) {
		const struct failed_change *failure = &lease->failures[i];

		put_text(json, failure_key("by", i).text, failure->holder.id);
		put_text(json, failure_key("because", i).text, failure->reason);
		if (failure->is_still_live)
			json_put_string(json, failure_key("and-live", i).text, "true");
		json_put_string(json, failure_key("change", i).text, failure->change.exact.hex);
		json_put_string(json, failure_key("change-shape", i).text, failure->change.shape.hex);
	}
	json_end_object(json);
}

void turn_lease_format(const struct turn_lease *lease, const char *name, struct json_writer *json)
{
	json_begin_object(json, NULL);
	json_put_string(json, "apiVersion", "coordination.k8s.io/v1");
	json_put_string(json, "kind", "Lease");

	/* Without the uid, an update of a Lease that has been deleted would create it, whatever its version.
	 */
	json_begin_object(json, "metadata");
	json_put_string(json, "name", name);
	json_put_string(json, "uid", lease->uid);
	json_put_string(json, "resourceVersion", lease->version);
	format_annotations(lease, json);
	json_end_object(json);

	turn_lease_format_spec(lease, json);
	json_end_object(json);
}

void turn_lease_format_spec(const struct turn_lease *lease, struct json_writer *json)
{
	json_begin_object(json, "spec");
	if (turn_is_held(lease))
		json_put_string(json, "holderIdentity", lease->holder.id);
	if (turn_is_held(lease) && lease->since) {
		/* The server insists on microseconds. */
		AUTO_FREE char *since = xformat("%.19s.000000Z", timestamp_text(lease->since).text);

		json_put_string(json, "acquireTime", since);
	}
	json_end_object(json);
}
