/* The LZF filter. h5py has it built in and installs no plugin for it, so the tool brings its own. */
#ifndef H5WARP_TOOLS_FILE_LZF_H
#define H5WARP_TOOLS_FILE_LZF_H

void hw_register_lzf(void);

#endif
