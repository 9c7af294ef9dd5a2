#include "guard/base/memory.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
	SMALLEST_BLOCK = 1024,
	LARGEST_BLOCK = 64 * 1024
};

struct arena_block {
	struct arena_block *older;
	size_t used, size;
	alignas(max_align_t) char bytes[];
};

__attribute__((noreturn)) static void out_of_memory(void)
{
	fputs("installer-guard: out of memory. Raise the memory limit and run it again.\n", stderr);
	abort();
}

void *xcalloc(size_t count, size_t size)
{
	void *memory = calloc(MAX(count, 1), MAX(size, 1));

	if (!memory)
		out_of_memory();
	return memory;
}

void *xrealloc(void *old, size_t size)
{
	void *memory = realloc(old, MAX(size, 1));

	if (!memory)
		out_of_memory();
	return memory;
}

char *xstrdup(const char *text)
{
	return text ? memcpy(xrealloc(NULL, strlen(text) + 1), text, strlen(text) + 1) : NULL;
}

char *xvformat(const char *format, va_list arguments)
{
	char *text;

	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *xformat(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	char *text = xvformat(format, arguments);
	va_end(arguments);
	return text;
}

void string_replace(char **owned, const char *text)
{
	char *copy = xstrdup(text);

	free(*owned);
	*owned = copy;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	struct arena_block *block = arena->newest;
	size_t needed;

	if (__builtin_mul_overflow(count, size, &needed))
		out_of_memory();
	needed = roundup(needed, sizeof(long long));
	if (!block || block->size - block->used < needed) {
		size_t usual = block ? MIN(block->size * 2, LARGEST_BLOCK) : SMALLEST_BLOCK;

		block = xcalloc(1, sizeof *block + MAX(usual, needed));
		block->size = MAX(usual, needed);
		block->older = arena->newest;
		arena->newest = block;
	}
	block->used += needed;
	return block->bytes + block->used - needed;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	return text ? memcpy(arena_alloc(arena, strlen(text) + 1, 1), text, strlen(text) + 1) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *text = xvformat(format, arguments);
	va_end(arguments);
	return arena_strdup(arena, text);
}

void arena_clear(struct arena *arena)
{
	struct arena_block *block = TAKE(arena->newest);

	while (block) {
		struct arena_block *older = block->older;

		free(block);
		block = older;
	}
}

void *array_grow(void *items, size_t count, size_t size)
{
	return powerof2(count) ? xrealloc(items, MAX(count * 2, 1) * size) : items;
}
