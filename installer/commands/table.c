/* The commands, in the order of --help. A line X(name) stands for `name_command`, which its own file defines.
 */
#include "cli/command.h"

/* clang-format off */
#define EACH_COMMAND(X) \
	X(wait) \
	X(check) \
	X(install) \
	X(lint) \
	X(prune) \
	X(status) \
	X(history) \
	X(diff) \
	X(rollback) \
	X(resume) \
	X(hold) \
	X(health) \
	X(reap) \
	X(ungate) \
	X(help) \
	X(completion) \
	X(manual)
/* clang-format on */

#define DECLARE(name) extern const struct command name##_command;
#define LIST(name) &name##_command,

EACH_COMMAND(DECLARE)

const struct command *const commands[] = {EACH_COMMAND(LIST) NULL};
