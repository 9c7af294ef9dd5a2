/* One look at a node's installer pods, and the words for it that `wait` and `install` use too. */
#pragma once

#include "guard/job/session.h"
#include "guard/policy/guard/installer_list.h"

/* Judges the installers in `file` or, for NULL, those that the API server and the runtime have. */
int check_run(struct session *session, const char *file, const struct claim *claim, struct deadline deadline,
              struct installer_list *installers, struct verdict *verdict, struct error *err);

/* Asks the runtime, if there is one, for the installers' sandboxes. */
int check_list_sandboxes(struct session *session, struct deadline deadline, struct sandboxes *sandboxes,
                         struct error *err);

/* Warns about each pod that --ignore-pod names, whether or not it is there. */
void check_report_ignored(struct report *report, const struct installer_list *installers,
                          const struct claim *claim);
/* Reports the state "clear", with what it rests on. */
void check_report_clear(struct report *report, const struct installer_list *installers);
