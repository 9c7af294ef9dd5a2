/* The commands, in the order of --help. Each is defined in the file of its name. */
#include "cli/command.h"

extern const struct command set_command, edit_command, apply_command, restart_command, status_command,
        history_command, diff_command, rollback_command, lint_command, hold_command;
extern const struct command adopt_command, stop_command, start_command, remove_command, patches_command;
extern const struct command install_command, wait_command, check_command, prune_command;
extern const struct command health_command, reap_command, ungate_command, resume_command;
extern const struct command help_command, completion_command, manual_command;

const struct command *const commands[] = {
        &set_command,        &edit_command,     &apply_command,
        &restart_command,    &status_command,   &history_command,
        &diff_command,       &rollback_command, &lint_command,
        &hold_command,       &adopt_command,    &stop_command,
        &start_command,      &remove_command,   &patches_command,
        &install_command,    &wait_command,     &check_command,
        &prune_command,      &health_command,   &reap_command,
        &ungate_command,     &resume_command,   &help_command,
        &completion_command, &manual_command,   NULL,
};

const struct command_group command_groups[] = {
        {.first = &set_command, .heading = "For admins"},
        {.first = &install_command, .heading = "For static-pod operators and scripts"},
        {.first = &health_command, .heading = "For the node's systemd units"},
        {.first = &help_command, .heading = "About this program"},
        {0},
};
