/* How much memory the node has to spare, and how much a process takes. Both are in MiB. */
#pragma once

#include <sys/types.h>

#include "guard/base/text.h"

int memory_available(int64_t *mib, struct error *err);
/* Leaves out the files that it has mapped, which a second copy of the program would share. */
int memory_of_process(pid_t pid, int64_t *mib, struct error *err);
