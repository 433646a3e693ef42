/* The options of every command, in one table that serves the command line and rules files alike. */
#ifndef H5WARP_TOOLS_CLI_OPTIONS_H
#define H5WARP_TOOLS_CLI_OPTIONS_H

#include "tools/cli/request.h"

/* Reads the options and files that follow the command's name, which is words[0], or dies of bad usage.
 * Returns false if the help was asked for. */
bool hw_parse_command_line(int count, char **words, hw_command_line *line);
void hw_free_command_line(hw_command_line *line);

/* The options that decide what repack writes, each after a blank, as a shell takes them; to be freed. Equal
 * requests are spelled alike, wherever they came from. A rule with a name is left out unless it is met. */
char *hw_spell_options(const hw_command_line *line);

#endif
