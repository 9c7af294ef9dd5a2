/*
 * Times and durations, in milliseconds. Deadlines are on the monotonic clock. The wall clock is only for
 * timestamps that others wrote or will read.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef int64_t msec_t;

#define SECONDS(n) ((msec_t)(n)*1000)
#define MINUTES(n) (SECONDS(n) * 60)
#define NEVER (INT64_MAX / 2) /* halved, so that adding a duration cannot overflow */

msec_t monotonic_now(void);
/* Unlike the monotonic clock, this one runs on while the machine is suspended. */
msec_t boottime_now(void);
msec_t wall_now(void);

/* It stays the same until the next boot, but for the steps by which someone sets the wall clock. */
static inline msec_t wall_time_of_boot(void)
{
	return wall_now() - boottime_now();
}

static inline msec_t msec_of(struct timespec time)
{
	return SECONDS(time.tv_sec) + time.tv_nsec / 1000000;
}

static inline msec_t earlier(msec_t a, msec_t b)
{
	return a < b ? a : b;
}

static inline msec_t later(msec_t a, msec_t b)
{
	return a > b ? a : b;
}

static inline msec_t clamp(msec_t value, msec_t least, msec_t most)
{
	return later(least, earlier(value, most));
}

/* A random duration between half of `duration` and all of it. */
msec_t jitter(msec_t duration);

/* Reads Go's syntax, without negative values. Returns whether the whole text is a duration. */
bool duration_parse(const char *text, msec_t *duration);
/* Reads RFC 3339. Returns whether the whole text is a timestamp. */
bool timestamp_parse(const char *text, msec_t *time);

/* Returned by value, so that it can be an argument of printf. */
struct time_text {
	char text[40];
};

/* For people, and so rounded: "1.5s", "2m30s", "26h4m". A negative duration is "0s". */
struct time_text duration_text(msec_t duration);
/* How long before `now` a time was, in whole seconds at the finest. */
struct time_text age_text(msec_t time, msec_t now);
/* RFC 3339 in UTC, in whole seconds. */
struct time_text timestamp_text(msec_t time);
