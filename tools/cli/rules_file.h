/* Reads a file that holds options, one to a line. */
#ifndef H5WARP_TOOLS_CLI_RULES_FILE_H
#define H5WARP_TOOLS_CLI_RULES_FILE_H

/* `name` has no dashes in front. `value` has no quotes, and is NULL if there is none. */
typedef void hw_option_taker(void *context, const char *name, const char *value);

/* Calls `take` for each option. Any message from it or from here starts with the file and the line. */
void hw_read_rules_file(const char *path, hw_option_taker *take, void *context);

#endif
