/* Finds members in a tree of values, and reads them by type. */
#include "guard/codec/value.h"

void document_clear(struct document *document)
{
	free(document->root);
	free(document->text);
	*document = (struct document){0};
}

const struct value *value_get(const struct value *object, const char *key)
{
	if (!object || object->type != VALUE_OBJECT)
		return NULL;
	VALUE_FOREACH (member, object) {
		/* Most keys differ in their first byte, which spares the call. */
		if (member->key[0] != key[0] || strcmp(member->key, key) != 0)
			continue;
		if (member->type == VALUE_NULL)
			return NULL;
		return member;
	}
	return NULL;
}

const char *value_text(const struct value *object, const char *key)
{
	const struct value *member = value_get(object, key);

	return member ? member->text : NULL;
}

size_t value_count(const struct value *parent)
{
	size_t count = 0;

	VALUE_FOREACH (child, parent)
		count++;
	return count;
}

void value_remove(struct value *object, const char *key)
{
	for (struct value **link = &object->first; *link; link = &(*link)->next)
		if (streq((*link)->key, key)) {
			*link = (*link)->next;
			return;
		}
}

const char *value_type_name(enum value_type type)
{
	static const char *const names[] = {
	        [VALUE_NULL] = "null",       [VALUE_BOOL] = "true or false", [VALUE_NUMBER] = "a number",
	        [VALUE_STRING] = "a string", [VALUE_ARRAY] = "a list",       [VALUE_OBJECT] = "a mapping",
	};

	return names[type];
}

void reader_reject(struct reader *reader, const struct value *value, const char *expected)
{
	if (!reader->wrong) {
		reader->wrong = value;
		reader->expected = expected;
	}
}

static const struct value *of_type(struct reader *reader, const struct value *value, enum value_type type)
{
	if (!value || value->type == type)
		return value;
	reader_reject(reader, value, value_type_name(type));
	return NULL;
}

const struct value *read_object(struct reader *reader, const struct value *parent, const char *key)
{
	return of_type(reader, value_get(parent, key), VALUE_OBJECT);
}

const struct value *read_array(struct reader *reader, const struct value *parent, const char *key,
                               enum value_type item_type)
{
	const struct value *array = of_type(reader, value_get(parent, key), VALUE_ARRAY);

	VALUE_FOREACH (item, array)
		if (!of_type(reader, item, item_type))
			return NULL;
	return array;
}

const char *read_scalar(struct reader *reader, const struct value *value)
{
	if (!value || value->type == VALUE_NULL)
		return NULL;
	if (!value->text)
		reader_reject(reader, value, "a string");
	if (!value->text || value->size == 0)
		return NULL;

	char *copy = memcpy(arena_alloc(reader->arena, value->size + 1, 1), value->text, value->size);
	/* A NUL must not cut "Failed\0x" down to "Failed". ASCII's substitute character stands in for it. */
	for (size_t length = strlen(copy); length < value->size; length += strlen(copy + length))
		copy[length] = '\x1a';
	return copy;
}

const char *read_string(struct reader *reader, const struct value *parent, const char *key)
{
	return read_scalar(reader, value_get(parent, key));
}

int64_t read_integer(struct reader *reader, const struct value *parent, const char *key)
{
	const struct value *value = of_type(reader, value_get(parent, key), VALUE_NUMBER);
	int64_t number = 0;

	if (!value)
		return 0;
	bool negative = value->text[0] == '-';
	if (!IS_ONE_OF(scan_number(value->text + negative, &number), "", ".0"))
		reader_reject(reader, value, "a whole number");
	return negative ? -number : number;
}

bool read_bool(struct reader *reader, const struct value *parent, const char *key)
{
	const struct value *value = of_type(reader, value_get(parent, key), VALUE_BOOL);

	return value && value->text[0] == 't';
}

msec_t read_timestamp(struct reader *reader, const struct value *parent, const char *key)
{
	const struct value *value = value_get(parent, key);
	msec_t time = 0;

	if (value && !(value->text && timestamp_parse(value->text, &time)))
		reader_reject(reader, value, "a time such as 2006-01-02T15:04:05Z");
	return time;
}

int reader_finish(const struct reader *reader, struct error *err)
{
	if (!reader->wrong)
		return 0;
	return fail(err, FAILURE_INPUT, "line %u: %.100s must be %s", reader->wrong->line,
	            text_or(reader->wrong->key, "this list item"), reader->expected);
}
