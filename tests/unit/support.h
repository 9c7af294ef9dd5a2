/* What the unit tests share. They run from the repository's root. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* Before cmocka's, whose fail() takes no arguments. */
#include "guard/codec/document.h"
#include "guard/model/pod.h"
#undef fail

#include <cmocka.h>

/* A C array, for ARRAY_FOREACH. */
#define ROWS(table) ((ARRAY((table)[0])){table, LENGTH_OF(table)})

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Unlike cmocka's assertions, these say which row of a table failed. */
void expect_text(const char *row, const char *actual, const char *expected);
void expect_part(const char *row, const char *actual, const char *part);
void expect_number(const char *row, int64_t actual, int64_t expected);

/* Members of a pod's three parts, in YAML's flow style. By default it is ns/pod, with one container: main. */
struct pod_text {
	const char *metadata, *spec, *status;
};

#define STATUS_OF(name, state) "{name: " name ", state: {" state "}}"
#define MAIN(state) "containerStatuses: [" STATUS_OF("main", state) "]"
#define INIT(state) "initContainerStatuses: [" STATUS_OF("init", state) "]"
#define DEBUGGER(state) "ephemeralContainerStatuses: [" STATUS_OF("debugger", state) "]"
#define NO_RESTART "restartPolicy: Never"
#define READY_MAIN "containerStatuses: [{name: main, ready: true, state: {running: {}}}]"
#define READY "conditions: [{type: Ready, status: 'True'}], " READY_MAIN
#define RUNS "running: {}"
#define WAITS(reason) "waiting: {reason: " reason "}"
#define EXITED(code) "terminated: {exitCode: " #code "}"

struct pod *pod_from(struct pod_text text);
/* One of tests/data/pods, as a real kubelet reported it. */
struct pod *pod_sample(const char *name);
msec_t time_of(const char *timestamp);

/* JSON with no spaces, and with ' for ", so that tables can hold it. */
void append_compact(struct buffer *out, const struct value *value);
/* A document as append_compact() gives it, or else the error's message. */
char *read_compact(const char *text);

/* A number below `bound`, from a sequence that the seed decides. */
size_t random_below(unsigned *seed, size_t bound);
#define RANDOM_OF(seed, array) ((array)[random_below(seed, LENGTH_OF(array))])
/* An installer pod on the node "a", in any mix of policy, phase and container state. */
struct pod *random_pod(unsigned *seed, const char *name);
void shuffle(unsigned *seed, struct pod **pods, size_t count);
