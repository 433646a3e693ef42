/* Finds the files that were installed with the tool. */
#ifndef H5WARP_TOOLS_CLI_LOCATIONS_H
#define H5WARP_TOOLS_CLI_LOCATIONS_H

/* Each gives an absolute path, to be freed, or NULL if the file is missing. */
char *hw_own_plugin(void);
char *hw_own_shim(void);

#endif
