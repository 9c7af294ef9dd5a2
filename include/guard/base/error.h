/* Errors gather context on their way up and are reported once, at the top. Failing functions return -1. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

/* The values are the program's exit codes. The others belong to verdicts: see model/verdict.h. */
enum failure {
	FAILURE_NONE = 0,
	FAILURE_GENERAL = 1,
	FAILURE_INPUT = 2,
	FAILURE_API = 5,
	FAILURE_SIGNAL = 128, /* plus the signal's number */
};

struct error {
	int code;
	bool past_limit;    /* the input was too much, so trying again is pointless */
	char message[1280]; /* the cause and the object */
	char advice[2048];  /* what to do next */
};

/* Replaces the whole error. The arguments may point into its message. All four return `err`. */
struct error *error_set(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);
/* Likewise, and appends what errno says. It keeps errno. */
struct error *error_set_errno(struct error *err, int code, const char *format, ...) PRINTF_LIKE(3);
/* Puts context and a colon before the message, unless the error is a stop signal. */
struct error *error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2);
/* Says what to do next. The first advice stands, as it was given closest to the cause. */
struct error *error_advise(struct error *err, const char *format, ...) PRINTF_LIKE(2);

/* Keeps `err` in `problem`, for a caller that goes on without what failed. A stop signal gives -1 instead. */
int error_keep(const struct error *err, struct error *problem);

/* Inline, so that the compiler and the analyser see that these expressions are -1. */
static inline int failed(const struct error *err)
{
	(void)err;
	return -1;
}

static inline struct error *error_past_limit(struct error *err)
{
	err->past_limit = true;
	return err;
}

/* Each does as the function above that it names, and is -1: `return fail(err, ...)`. */
#define fail_limit(err, ...) failed(error_past_limit(error_set(err, FAILURE_INPUT, __VA_ARGS__)))
#define fail(...) failed(error_set(__VA_ARGS__))
#define fail_errno(...) failed(error_set_errno(__VA_ARGS__))
#define fail_within(...) failed(error_prefix(__VA_ARGS__))
#define fail_advising(...) failed(error_advise(__VA_ARGS__))
