/* Lookups in a decoded Pod. */
#include "guard/model/field.h"

#include <search.h>

struct field *field_new(const struct field *parent, const char *key)
{
	struct field *field = arena_alloc(parent->arena, 1, sizeof *field);

	*field = (struct field){
	        .arena = parent->arena, .parent = parent, .key = key, .line = parent->line, .text = ""};
	return field;
}

static const struct field *find_member(const struct field *object, const char *key)
{
	static const struct field absent = {.text = ""};

	FIELD_FOREACH (member, object)
		if (streq(member->key, key))
			return member;
	return &absent;
}

const struct field *field_get(const struct field *object, const char *key)
{
	const struct field *member = find_member(object, key);

	return member->present ? member : field_new(object, key);
}

bool field_has(const struct field *object, const char *key)
{
	return find_member(object, key)->present;
}

const char *field_text(const struct field *object, const char *key)
{
	return find_member(object, key)->text;
}

int64_t field_number(const struct field *object, const char *key)
{
	return find_member(object, key)->number;
}

bool field_is_true(const struct field *object, const char *key)
{
	return streq(field_text(object, key), "true");
}

bool field_is_false(const struct field *object, const char *key)
{
	return streq(field_text(object, key), "false");
}

size_t field_count(const struct field *parent)
{
	size_t count = 0;

	FIELD_FOREACH (child, parent)
		count++;
	return count;
}

void field_path(const struct field *field, struct buffer *path)
{
	if (!field->parent)
		return;
	field_path(field->parent, path);
	if (field->key) {
		buffer_separate(path, ".");
		buffer_printf(path, "%.320s", field->key);
	} else {
		buffer_printf(path, "[%u]", field->index);
	}
}

struct index_entry {
	const char *name;
	const struct field *field;
};

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct index_entry *)a)->name, ((const struct index_entry *)b)->name);
}

const struct field *field_index_find(const struct field_index *index, const char *name)
{
	const struct index_entry wanted = {.name = name};
	struct index_entry *const *found = tfind(&wanted, &index->tree, compare_entries);

	return found ? (*found)->field : NULL;
}

const struct field *field_index_add(struct field_index *index, const char *name, const struct field *field)
{
	const struct field *earlier = field_index_find(index, name);

	if (earlier)
		return earlier;

	struct index_entry *entry = xcalloc(1, sizeof *entry);
	*entry = (struct index_entry){.name = name, .field = field};
	if (!tsearch(entry, &index->tree, compare_entries))
		abort();
	return NULL;
}

void field_index_clear(struct field_index *index)
{
	tdestroy(TAKE(index->tree), free);
}
