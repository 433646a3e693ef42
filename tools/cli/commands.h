/* The subcommands of h5warp. Each returns the exit status. */
#ifndef H5WARP_TOOLS_CLI_COMMANDS_H
#define H5WARP_TOOLS_CLI_COMMANDS_H

#include "tools/cli/request.h"

int hw_launch_program(const hw_command_line *line);
int hw_survey(const hw_command_line *request);
int hw_repack(const hw_command_line *request);
int hw_verify(const hw_command_line *request);
int hw_info(const hw_command_line *request);
int hw_doctor(const hw_command_line *request);
int hw_print_plugin_path(const hw_command_line *request);
int hw_args(const hw_command_line *request);

#endif
