/* Decodes a Pod as Go does: one value of the wrong type fails it all, and an unknown field is skipped. */
#include "internal.h"

#include <errno.h>

#include "guard/model/quantity.h"

static const char *const type_names[] = {
        [SCHEMA_STRING] = "a string",
        [SCHEMA_BOOLEAN] = "true or false",
        [SCHEMA_INT32] = "a whole number",
        [SCHEMA_INT64] = "a whole number",
        [SCHEMA_INT_OR_STRING] = "a whole number or a name",
        [SCHEMA_QUANTITY] = "a quantity such as 250m or 2Gi",
        [SCHEMA_TIME] = "a time such as 2006-01-02T15:04:05Z",
        [SCHEMA_OBJECT] = "a mapping",
};

static const struct schema_field *find_schema(const struct schema_field *members, const char *key)
{
	for (; members && members->name; members++)
		if (strcmp(members->name, key) == 0)
			return members;
	return NULL;
}

static const char *cure_for_type(const struct value *value, enum schema_type wanted)
{
	bool is_scalar = value->text != NULL;

	if (wanted == SCHEMA_STRING && is_scalar)
		return "put it in quotes";
	if (wanted == SCHEMA_STRING && value->type == VALUE_OBJECT)
		return "if it holds ': ', put it in quotes; else check the indentation";
	if (wanted == SCHEMA_OBJECT && value->type == VALUE_ARRAY)
		return "write its fields as 'name: value', with no '-' or brackets";
	if (wanted == SCHEMA_OBJECT)
		return "write its fields as 'name: value', indented below it";
	if (!is_scalar)
		return "check the indentation";
	if (wanted == SCHEMA_BOOLEAN)
		return "write one of them, without quotes";
	if (wanted == SCHEMA_INT32 || wanted == SCHEMA_INT64)
		return "write only digits, without quotes";
	return "correct it";
}

static void refuse_type(struct review *review, struct field *field, const struct value *value,
                        enum schema_type wanted)
{
	refuse(review, field, "must be %s, but is %s: %s", type_names[wanted], value_type_name(value->type),
	       cure_for_type(value, wanted));
	field->malformed = true;
}

static void decode_integer(struct review *review, struct field *field, enum schema_type type)
{
	char *end;

	errno = 0;
	field->number = strtoll(field->text, &end, 10);
	field->is_number = true;

	bool fits = errno == 0 && (type == SCHEMA_INT64 || field->number == (int32_t)field->number);
	if (*end == '\0' && fits)
		return;
	if (*end != '\0')
		refuse(review, field,
		       "must be a whole number, but is %.40s: write it with no point or exponent",
		       field->text);
	else
		refuse(review, field, "%.40s is too large for this field: use a smaller number", field->text);
	field->malformed = true;
}

/* Go is stricter about RFC 3339 than timestamp_parse(), which also reads what other tools make of a dump. */
static bool is_time(const char *text)
{
	size_t length = strlen(text);
	msec_t time;

	if (length < strlen("2006-01-02T5:04:05Z") || text[10] != 'T' || !timestamp_parse(text, &time))
		return false;
	return text[length - 1] == 'Z' || (text[length - 3] == ':' && strchr("+-", text[length - 6]));
}

/* The sibling that would have a field called `key`, were that indented one step further; or NULL. */
static const char *find_deeper_home(const struct field *object, const struct value *siblings, const char *key)
{
	for (const struct schema_field *member = object->schema->members; member->name; member++)
		if (find_schema(member->members, key) && value_get(siblings, member->name))
			return member->name;
	return NULL;
}

static const struct field *enclosing_object(const struct field *object)
{
	const struct field *outer = object->parent;

	if (outer && !object->key)
		outer = outer->parent;
	return outer;
}

static bool belongs_to_container_security(const struct field *object, const char *key)
{
	const struct schema_field *spec = find_schema(pod_schema.members, "spec");
	const struct schema_field *container = find_schema(spec->members, "containers");

	return streq(object->key, "securityContext") &&
	       find_schema(find_schema(container->members, "securityContext")->members, key);
}

static void warn_unknown(struct review *review, const struct field *field, const struct value *siblings)
{
	const struct field *object = field->parent, *outer = enclosing_object(object);
	struct suggestion suggestion = {.word = field->key};

	if (!diagnostics_have_room(&review->admission->diagnostics, SEVERITY_WARNING)) {
		warn(review, field, "the kubelet ignores this unknown field");
		return;
	}
	for (const struct schema_field *member = object->schema->members; member->name; member++)
		suggestion_offer(&suggestion, member->name);

	const char *deeper = find_deeper_home(object, siblings, field->key);
	if (belongs_to_container_security(object, field->key))
		warn(review, field, "the kubelet ignores it here: move it to a container's securityContext");
	else if (deeper)
		warn(review, field, "the kubelet ignores it here: indent it, to put it under %s", deeper);
	else if (suggestion.best)
		warn(review, field, "the kubelet ignores this unknown field: did you mean %s?",
		     suggestion.best);
	else if (outer && find_schema(outer->schema->members, field->key))
		warn(review, field, "the kubelet ignores it here: indent it less, to put it beside %s",
		     object->schema->name);
	else
		warn(review, field,
		     "the kubelet ignores this unknown field: check its name and its indentation");
}

/* The field for `value`, with its text if it is a scalar. A NUL in it must not cut the text short. */
static struct field *new_child(struct field *parent, const struct value *value,
                               const struct schema_field *schema)
{
	struct reader reader = {.arena = parent->arena};
	struct field *child = field_new(parent, value->key);

	child->schema = schema;
	child->line = value->line;
	child->present = true;
	if (value->text)
		child->text = text_or(read_scalar(&reader, value), "");
	return child;
}

static void decode_member(struct review *review, struct field *field, const struct value *value);

static void decode_object(struct review *review, struct field *object, const struct value *value)
{
	const struct field **link = &object->first;

	VALUE_FOREACH (member, value) {
		const struct schema_field *schema = find_schema(object->schema->members, member->key);
		struct field *field = new_child(object, member, schema);

		if (!schema) {
			warn_unknown(review, field, value);
		} else if (member->type == VALUE_NULL) {
			continue;
		} else if (schema->since && !kubelet_is_at_least(review, schema->since)) {
			warn(review, field,
			     "a kubelet before 1.%d ignores this field: remove it, or upgrade first",
			     schema->since);
		} else if (schema->until && kubelet_is_at_least(review, schema->until)) {
			warn(review, field, "a kubelet from 1.%d ignores this field: remove it",
			     schema->until);
		} else {
			decode_member(review, field, member);
			*link = field;
			link = &field->next;
		}
	}
}

/* Decodes a whole member that is neither a list nor a map, or one entry of one that is. Null is zero. */
static void decode_one(struct review *review, struct field *field, const struct value *value)
{
	enum schema_type type = field->schema->type;
	bool is_string = value->type == VALUE_STRING, is_number = value->type == VALUE_NUMBER;
	long double amount;

	if (value->type == VALUE_NULL || type == SCHEMA_ANY)
		return;
	if (is_string && (type == SCHEMA_STRING || type == SCHEMA_INT_OR_STRING))
		return;
	if (value->type == VALUE_BOOL && type == SCHEMA_BOOLEAN)
		return;

	if (value->type == VALUE_OBJECT && type == SCHEMA_OBJECT) {
		decode_object(review, field, value);
	} else if (is_number &&
	           (type == SCHEMA_INT32 || type == SCHEMA_INT64 || type == SCHEMA_INT_OR_STRING)) {
		decode_integer(review, field, type);
	} else if (type == SCHEMA_QUANTITY && (is_string || is_number)) {
		if (quantity_parse(field->text, &amount))
			return;
		refuse(review, field,
		       "\"%.40s\" is not a quantity: write a number and one of m, k, M, G, T, Ki, Mi, Gi or Ti, such as 512Mi",
		       field->text);
		field->malformed = true;
	} else if (type == SCHEMA_TIME && is_string) {
		if (!is_time(field->text))
			refuse(review, field, "\"%.40s\" is not a time: write it like 2006-01-02T15:04:05Z",
			       field->text);
	} else {
		refuse_type(review, field, value, type);
	}
}

static void decode_member(struct review *review, struct field *field, const struct value *value)
{
	enum schema_shape shape = field->schema->shape;
	const struct field **link = &field->first;
	unsigned index = 0;

	if (shape == SCHEMA_ONE) {
		decode_one(review, field, value);
		return;
	}
	if (shape == SCHEMA_MAP && value->type != VALUE_OBJECT) {
		refuse_type(review, field, value, SCHEMA_OBJECT);
		return;
	}
	if (shape == SCHEMA_LIST && value->type != VALUE_ARRAY) {
		refuse(review, field, "must be a list, but is %s: start each item with '- '",
		       value_type_name(value->type));
		field->malformed = true;
		return;
	}

	VALUE_FOREACH (item, value) {
		struct field *entry = new_child(field, item, field->schema);

		entry->index = index++;
		decode_one(review, entry, item);
		*link = entry;
		link = &entry->next;
	}
}

const struct field *decode_pod(struct review *review, const struct value *root)
{
	struct field *pod = arena_alloc(review->arena, 1, sizeof *pod);

	*pod = (struct field){.arena = review->arena,
	                      .schema = &pod_schema,
	                      .line = root->line,
	                      .text = "",
	                      .present = true};
	decode_object(review, pod, root);
	return pod;
}

/* Go cannot tell a number, or an object that is not a pointer, from one that was left out. Their rules say
 * more. */
static bool can_be_missed(const struct schema_field *schema)
{
	return schema->shape == SCHEMA_LIST || schema->type == SCHEMA_STRING ||
	       schema->type == SCHEMA_INT_OR_STRING;
}

void check_required_and_choices(struct review *review, const struct field *parent)
{
	if (!parent->present)
		return;

	const struct schema_field *schema = parent->schema;
	bool is_collection = schema->shape != SCHEMA_ONE && parent->parent->schema != schema;
	bool has_choice = !is_collection && schema->choices && !is_empty(parent->text);

	/* We know the newest fields from their declarations alone, and not how a kubelet validates them. */
	if (schema->since > KUBELET_NEWEST) {
		if (has_choice && !is_one_of(parent->text, schema->choices))
			warn(review, parent, "\"%.80s\" is not a value that the API declares: check it",
			     parent->text);
		return;
	}

	if (has_choice)
		expect_choice_up_to(review, parent, schema->choices, SCHEMA_NEWEST);
	if (!is_collection && schema->members)
		for (const struct schema_field *member = schema->members; member->name; member++)
			if (member->required && can_be_missed(member))
				require(review, field_get(parent, member->name));

	FIELD_FOREACH (child, parent)
		check_required_and_choices(review, child);
}
