/* The h5warp command: its help, its options, and the choice of a subcommand. */
#include "h5warp.h"
#include "tools/cli/address_limit.h"
#include "tools/cli/commands.h"
#include "tools/cli/message.h"
#include "tools/cli/options.h"
#include "tools/cli/text.h"
#include "tools/file/array_conversion.h"
#include "tools/file/lzf.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

static const char overview[] =
    "Usage: h5warp COMMAND [OPTION]... [FILE]...\n"
    "Compress HDF5 and netCDF files with the h5warp filter.\n"
    "\n"
    "  run -- PROGRAM [ARG]...     run a program, and compress what it writes\n"
    "  survey PATH                 show what bounds would do to a file or a folder\n"
    "  repack IN OUT               convert a file or folder, exactly or within a bound\n"
    "  verify ORIGINAL COMPRESSED  check every value against its bound\n"
    "  verify FILE                 check every chunk's checksum\n"
    "  info FILE                   show each dataset's mode, bound, chunks and ratio\n"
    "  doctor                      check the GPU, the driver and the plugin path\n"
    "  plugin-path                 print a value for HDF5_PLUGIN_PATH\n"
    "  args                        spell a setting for h5repack, nccopy, h5py and C\n"
    "\n"
    "'h5warp COMMAND --help' says more, and 'h5warp --version' gives the version.\n"
    "Exit status is 0 for success, 1 for a failure or a mismatch, 2 for bad usage.\n"
    "\n"
    "Example:\n"
    "  h5warp repack --range 1e-3 run.h5 small.h5\n";

static const char run_help[] =
    "Usage: h5warp run [OPTION]... -- PROGRAM [ARGUMENT]...\n"
    "Run an unchanged program. Its new HDF5 datasets are compressed, losslessly unless\n"
    "given a bound, and its large reads and writes use all cores or a GPU.\n"
    "\n"
    "  --abs [NAME=]E   keep each value within E of what the program wrote\n"
    "  --rel [NAME=]E   keep it within E times itself; 0.01 and 1% are the same\n"
    "  --lossless NAME  give these datasets no bound\n"
    "  --integers       let the bounds apply to integers too\n"
    "  --exclude NAME   leave these datasets alone\n"
    "  --level LEVEL    default, for the smallest files, or fast\n"
    "  --replace        put h5warp in place of the program's own gzip\n"
    "  --gzip           compress with gzip instead, which any HDF5 reads\n"
    "  --keep           change no dataset, and only speed up reads and writes\n"
    "  --rules FILE     read these options from FILE, one to a line\n"
    "  -q, --quiet      print no summary at exit\n"
    "\n"
    "NAME is a dataset's path or a glob. A bound with no NAME spares one-dimensional\n"
    "datasets and coordinates. The exit status is the program's.\n"
    "\n"
    "Examples:\n"
    "  h5warp run -- ./simulation input.cfg\n"
    "  mpirun -n 8 h5warp run --abs 'temp*=0.01' -- python model.py\n";

static const char survey_help[] =
    "Usage: h5warp survey [OPTION]... PATH\n"
    "Help to choose bounds for a file, or for all the files under a folder. Show each\n"
    "dataset's range and noise, its size and error at a few bounds, and any undeclared\n"
    "sentinel. Large data is sampled. Nothing is written but the page, if asked for.\n"
    "\n"
    "  --print-rules  print cautious bounds instead, as a file for repack --rules\n"
    "  --json         print JSON instead\n"
    "  --html FILE    also write one self-contained page, with charts and pictures\n"
    "\n"
    "Examples:\n"
    "  h5warp survey --html survey.html archive/\n"
    "  h5warp survey --print-rules archive/ > rules.txt\n";

static const char repack_help[] =
    "Usage: h5warp repack [OPTION]... IN OUT\n"
    "Copy IN to OUT with its datasets compressed; losslessly, unless given a bound.\n"
    "IN is an HDF5 or netCDF file, or a folder of them, which OUT then mirrors.\n"
    "\n"
    "  --abs [NAME=]E         keep each value within E of the original\n"
    "  --rel [NAME=]E         keep it within E times itself; 0.01 and 1% are the same\n"
    "  --range [NAME=]E       keep it within E times the range of its dataset\n"
    "  --integers             let the bounds apply to integers too, but never to flags\n"
    "  --lossless NAME        add no loss to these datasets\n"
    "  --chunks [NAME=]SHAPE  use chunks such as 64x128x128, or 'keep' those of IN\n"
    "  --level LEVEL          default, for the smallest files, or fast\n"
    "  --gzip                 write gzip, which any HDF5 reads; a bound then rounds\n"
    "  --rules FILE           read these options from FILE, one to a line\n"
    "  --record               note the loss in attributes and in the file's history\n"
    "  -f, --force            replace OUT; put a new bound on data that is lossy\n"
    "\n"
    "NAME is a dataset's path or a glob. Bounds apply to floating-point data, and one\n"
    "with no NAME spares coordinates and flags. OUT appears only when it is complete.\n"
    "In a folder, a second run converts only what is missing or out of date.\n"
    "\n"
    "Examples:\n"
    "  h5warp repack run.h5 small.h5\n"
    "  h5warp repack --range 1e-3 --abs temp=0.01 --rel 'tracers/*=1%' in.nc out.nc\n"
    "  h5warp repack --rules rules.txt archive/ small/\n";

static const char verify_help[] =
    "Usage: h5warp verify [--json] ORIGINAL COMPRESSED\n"
    "  or:  h5warp verify [--json] FILE\n"
    "With two files, check each value against its dataset's bound, print the largest\n"
    "and the mean error and the PSNR, and compare attributes, links and types. With\n"
    "one, check every chunk's checksum, and name the damaged chunks. With folders,\n"
    "check each file in them. Exit status is 1 on a mismatch, on damage, or if\n"
    "anything is missing or cannot be opened.\n"
    "\n"
    "  --json  print JSON instead of a table\n"
    "\n"
    "Example:\n"
    "  h5warp verify run.h5 small.h5\n";

static const char info_help[] = "Usage: h5warp info [--json] FILE\n"
                                "Show each dataset's mode, bound, chunks and ratio.\n"
                                "\n"
                                "  --json  print JSON instead of a table\n"
                                "\n"
                                "Example:\n"
                                "  h5warp info small.h5\n";

static const char doctor_help[] =
    "Usage: h5warp doctor\n"
    "Report on the GPU, the driver, HDF5 and the plugin path, run a round trip, and\n"
    "say how to mend what is wrong. Exit status is 1 if something needs mending.\n"
    "\n"
    "Example:\n"
    "  H5WARP_BACKEND=gpu h5warp doctor\n";

static const char plugin_path_help[] =
    "Usage: h5warp plugin-path\n"
    "Print a value for HDF5_PLUGIN_PATH with which other programs find the h5warp\n"
    "plugin, and still find the plugins that they find now.\n"
    "\n"
    "Example:\n"
    "  export HDF5_PLUGIN_PATH=\"$(h5warp plugin-path)\"\n";

static const char args_help[] = "Usage: h5warp args [--abs E | --rel E] [--level default|fast]\n"
                                "Print a setting as h5repack, nccopy, h5py and C take it.\n"
                                "With no bound, the setting is lossless. With --integers, the bound\n"
                                "applies to integers too.\n"
                                "\n"
                                "Example:\n"
                                "  h5warp args --abs 1e-3\n";

typedef struct command {
    const char *name, *help;
    int least_files, most_files;
    const char *files; /* in words */
    int (*run)(const hw_command_line *request);
} command;

static const command commands[] = {
    {"run", run_help, 1, INT_MAX, "a program to run", hw_launch_program},
    {"survey", survey_help, 1, 1, "one file or folder", hw_survey},
    {"repack", repack_help, 2, 2, "two files or folders, IN and OUT", hw_repack},
    {"verify", verify_help, 1, 2, "one file or folder, or two", hw_verify},
    {"info", info_help, 1, 1, "one file", hw_info},
    {"doctor", doctor_help, 0, 0, "no file", hw_doctor},
    {"plugin-path", plugin_path_help, 0, 0, "no file", hw_print_plugin_path},
    {"args", args_help, 0, 0, "no file", hw_args},
};

static const command *find_command(const char *name)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    hw_die_of_usage("'%s' is not a command; try run, survey, repack, verify, info, doctor, args or --help",
                    name);
}

/* Returns false if the help was asked for. */
static bool parse(const command *chosen, int count, char **words, hw_command_line *request)
{
    if (!hw_parse_command_line(count, words, request))
        return false;
    if (request->file_count < chosen->least_files || request->file_count > chosen->most_files)
        hw_die_of_usage("%s takes %s, but was given %d; see h5warp %s --help", chosen->name, chosen->files,
                        request->file_count, chosen->name);
    return true;
}

static int run(const command *chosen, int count, char **words)
{
    hw_command_line request = {.force = false};
    int status = HW_EXIT_SUCCESS;
    if (parse(chosen, count, words, &request)) {
        hw_fit_threads_to_address_limit();
        hw_capture_hdf5_errors();
        hw_must(h5warp_register());
        hw_register_lzf();
        hw_register_array_conversion();
        status = chosen->run(&request);
    } else {
        fputs(chosen->help, stdout);
    }
    hw_free_command_line(&request);
    return status;
}

/* The shim defines this. It is there if a script under `h5warp run` has started the tool. */
extern void h5warp_run_stand_aside(void) __attribute__((weak, visibility("default")));

int main(int count, char **words)
{
    if (h5warp_run_stand_aside)
        h5warp_run_stand_aside();
    hw_use_utf8();
    if (count < 2) {
        fputs(overview, stderr);
        return HW_EXIT_USAGE;
    }
    int status = HW_EXIT_SUCCESS;
    if (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0 || strcmp(words[1], "help") == 0)
        fputs(count > 2 ? find_command(words[2])->help : overview, stdout);
    else if (strcmp(words[1], "--version") == 0)
        printf("h5warp %s\n", h5warp_version());
    else
        status = run(find_command(words[1]), count - 1, words + 1);
    if (fflush(stdout) != 0 || ferror(stdout))
        hw_die("cannot write to standard output: %s", strerror(errno));
    return status;
}
