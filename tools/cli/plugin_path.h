/* A value for HDF5_PLUGIN_PATH that adds the h5warp plugin and loses no other. */
#ifndef H5WARP_TOOLS_CLI_PLUGIN_PATH_H
#define H5WARP_TOOLS_CLI_PLUGIN_PATH_H

/* To be freed. NULL if no plugin came with this tool. */
char *hw_plugin_path(void);

#endif
