/* Judges a selection of pods, once or until it passes. */
#pragma once

#include "guard/job/session.h"
#include "guard/model/verdict.h"
#include "guard/policy/pods/health_report.h"

/* Judges the session's pods once, from `file` unless it is NULL. The verdict is OK or unhealthy. */
int health_look(struct session *session, const char *file, const char *labels, struct deadline deadline,
                struct health_report *pods, struct verdict *verdict, struct error *err);

/* Waits until a fresh list passes. The verdict is unhealthy only at the deadline. */
int health_wait(struct session *session, const struct query *query, struct deadline deadline,
                struct health_report *pods, struct verdict *verdict, struct error *err);
