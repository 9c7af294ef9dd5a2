/* Allocation that never returns NULL, arenas, and the growth of arrays. */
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
	if (!text)
		return NULL;

	size_t size = strlen(text) + 1;
	return memcpy(xrealloc(NULL, size), text, size);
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

/* Blocks start small, as most arenas hold one pod, and double so that a large one needs few. */
static struct arena_block *add_block(struct arena *arena, size_t needed)
{
	size_t size = SMALLEST_BLOCK;

	if (arena->newest)
		size = MIN(arena->newest->size * 2, LARGEST_BLOCK);
	size = MAX(size, needed);

	struct arena_block *block = xcalloc(1, sizeof *block + size);
	block->size = size;
	block->older = arena->newest;
	arena->newest = block;
	return block;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	struct arena_block *block = arena->newest;
	size_t needed;

	if (__builtin_mul_overflow(count, size, &needed))
		out_of_memory();
	needed = roundup(needed, sizeof(long long));
	if (!block || block->size - block->used < needed)
		block = add_block(arena, needed);

	void *memory = block->bytes + block->used;
	block->used += needed;
	return memory;
}

char *arena_strdup(struct arena *arena, const char *text)
{
	if (!text)
		return NULL;

	size_t size = strlen(text) + 1;
	return memcpy(arena_alloc(arena, size, 1), text, size);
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
	/* This counts zero as a power of two. */
	if (!powerof2(count))
		return items;
	return xrealloc(items, MAX(count * 2, 1) * size);
}
