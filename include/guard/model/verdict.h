/*
 * The answer of a decision or a job that worked: go on, or why not. "Blocked" and "unhealthy" are answers.
 * A `struct error` is for what kept us from finding the answer.
 */
#pragma once

#include "guard/base/clock.h"
#include "guard/base/error.h"

/* The values are the program's exit codes. */
enum verdict_kind {
	VERDICT_OK = 0,
	VERDICT_DRIFT = 1,
	VERDICT_BLOCKED = 3,
	VERDICT_SUPERSEDED = 4,
	VERDICT_UNHEALTHY = 6,
	VERDICT_UNCONFIRMED = 7,
	VERDICT_ROLLED_BACK = 8,
};

/* Zero is VERDICT_OK. */
struct verdict {
	enum verdict_kind kind;
	char reason[1280];
	/* What the admin should do next. It may be empty. */
	char advice[2048];
	/* The pod that the verdict is about, for the journal. Either may be empty. */
	char namespace[64];
	char pod[254];
};

/* Replaces the whole verdict. The arguments may point into it. */
void verdict_set(struct verdict *verdict, enum verdict_kind kind, const char *format, ...) PRINTF_LIKE(3);
/* Puts context and a colon before the reason. */
void verdict_prefix(struct verdict *verdict, const char *format, ...) PRINTF_LIKE(2);
/* Replaces the advice. */
void verdict_advise(struct verdict *verdict, const char *format, ...) PRINTF_LIKE(2);
/* Names the pod that the verdict is about. Either name may be NULL. */
void verdict_blame(struct verdict *verdict, const char *namespace, const char *pod);
