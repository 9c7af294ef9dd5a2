/* A check is a named question about the node or the cluster. These are the answers; src/check/ asks. */
#pragma once

#include "guard/base/text.h"
#include "guard/codec/json_write.h"

enum check_result {
	/* We could not or may not ask. This never refuses, undoes or blames anything. */
	CHECK_NOT_SEEN,
	CHECK_PASSED,
	CHECK_FAILED,
	/* The admin has named it with --skip-check. */
	CHECK_SKIPPED,
};

/* As JSON spells it. */
const char *check_result_name(enum check_result result);

/* One answer. A check may give several, such as one for each file. */
struct check {
	/* It is public: --skip-check takes it, and JSON and the metrics show it. It is a literal. */
	const char *name;
	enum check_result result;
	/* What was found, and what cures a failure. Neither holds a secret. The advice may be NULL. */
	const char *reason;
	const char *advice;
	/* What the answer is about, such as a flag or a path, or NULL. It pairs the answers of two runs. */
	const char *subject;
	/* Waiting will not cure the failure, as with a refused certificate or another cluster's data. */
	bool is_certain;
};

/* Zero is empty. */
struct checks {
	struct arena arena;
	ARRAY(struct check) list;
};

/* Appends an answer with its reason. The result is valid until the next answer is added. */
struct check *checks_add(struct checks *checks, const char *name, enum check_result result,
                         const char *format, ...) PRINTF_LIKE(4);
/* These two complete the answer that was added last. */
void checks_advise(struct checks *checks, const char *format, ...) PRINTF_LIKE(2);
void checks_set_subject(struct checks *checks, const char *subject);
/* Appends a copy of an answer from another list. */
void checks_add_copy(struct checks *checks, const struct check *check);

/* The first answer of that name and result, or NULL. A NULL name stands for any. */
const struct check *checks_find(const struct checks *checks, const char *name, enum check_result result);
/* Whether the check has passed, and has failed for no subject. */
bool checks_passed(const struct checks *checks, const char *name);
/* Turns every answer of the named checks into CHECK_SKIPPED. */
void checks_skip(struct checks *checks, const struct strings *names);

/* Writes the member "checks". */
void checks_write_json(const struct checks *checks, struct json_writer *json);
void checks_clear(struct checks *checks);
