/* Writes, finds and discounts repack's lines in a file's history. */
#include "tools/file/history.h"

#include "tools/cli/message.h"
#include "tools/cli/text.h"
#include "tools/file/attribute_values.h"
#include "tools/file/attributes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINE_START "h5warp repack"

/* For a file whose history is not text. */
#define SPARE_ATTRIBUTE "h5warp_history"

/* The fingerprint covers this many pieces, spread evenly: enough to tell apart the files of one model, which
 * all have the same size, and cheap enough to check a whole archive. */
enum { SAMPLES = 16, SAMPLE_BYTES = 4096 };

char *hw_history_line(const char *options, const char *original_path)
{
    struct stat status;
    int file = open(original_path, O_RDONLY | O_CLOEXEC);
    hw_doing("read %s", original_path);
    if (file < 0 || fstat(file, &status) < 0)
        hw_die_doing(strerror(errno));
    uint64_t hash = HW_EMPTY_HASH;
    off_t last_start = status.st_size > SAMPLE_BYTES ? status.st_size - SAMPLE_BYTES : 0;
    for (int i = 0; i < SAMPLES; i++) {
        char sample[SAMPLE_BYTES];
        ssize_t count = pread(file, sample, sizeof sample, last_start * i / (SAMPLES - 1));
        if (count < 0)
            hw_die_doing(strerror(errno));
        hash = hw_hash(hash, sample, (size_t)count);
    }
    close(file);
    return hw_format(LINE_START "%s # from %jd bytes with fingerprint %016" PRIx64, options,
                     (intmax_t)status.st_size, hash);
}

/* ---- Reading ---- */

static bool has_text_history(hid_t file)
{
    if (!hw_must(H5Aexists(file, HW_HISTORY_ATTRIBUTE)))
        return false;
    HW_SCOPED_ATTRIBUTE history = hw_read_attribute(file, HW_HISTORY_ATTRIBUTE);
    return H5Tget_class(history.type) == H5T_STRING && H5Sget_simple_extent_ndims(history.space) <= 1;
}

/* One string of a text attribute, to be freed. C programs often store a NUL at the end, and old tools have
 * appended after it, so NULs within it become blanks. */
static char *string_of(const hw_attribute *history, size_t index)
{
    if (H5Tis_variable_str(history->type) > 0) {
        const char *string = ((char **)history->values)[index];
        return hw_format("%s", string ? string : "");
    }
    size_t length = H5Tget_size(history->type);
    char *string = memcpy(hw_allocate(length + 1, 1), (char *)history->values + index * length, length);
    while (length > 0 && (string[length - 1] == '\0' || string[length - 1] == ' '))
        string[--length] = '\0';
    for (char *nul; (nul = memchr(string, '\0', length));)
        *nul = ' ';
    return string;
}

static char *with_line(char *text, const char *line)
{
    char *longer = hw_format("%s%s%s", text, *text && text[strlen(text) - 1] != '\n' ? "\n" : "", line);
    free(text);
    return longer;
}

/* The history as lines, to be freed. Empty if there is none, or if it is not text. */
static char *read_history(hid_t file)
{
    char *text = hw_format("%s", "");
    if (!has_text_history(file))
        return text;
    HW_SCOPED_ATTRIBUTE history = hw_read_attribute(file, HW_HISTORY_ATTRIBUTE);
    for (size_t i = 0; i < history.count; i++) {
        char *string = string_of(&history, i);
        text = with_line(text, string);
        free(string);
    }
    return text;
}

static bool is_from_repack(const char *line)
{
    return strncmp(line, LINE_START " ", strlen(LINE_START " ")) == 0;
}

char *hw_last_history_line(hid_t file)
{
    if (!has_text_history(file))
        return hw_attribute_text(file, SPARE_ATTRIBUTE);
    char *text = read_history(file), *newline = strrchr(text, '\n'), *last = newline ? newline + 1 : text;
    char *line = is_from_repack(last) ? hw_format("%s", last) : NULL;
    free(text);
    return line;
}

bool hw_extends_history(hid_t original, hid_t copy)
{
    if (!has_text_history(copy) ||
        (hw_must(H5Aexists(original, HW_HISTORY_ATTRIBUTE)) && !has_text_history(original)))
        return false;
    char *before = read_history(original), *after = read_history(copy);
    bool extends = strlen(after) > strlen(before) && strncmp(before, after, strlen(before)) == 0;
    char *rest = extends ? after + strlen(before) : after;
    for (const char *line; extends && (line = strtok_r(rest, "\n", &rest));)
        extends = is_from_repack(line);
    free(before);
    free(after);
    return extends;
}

/* ---- Writing ---- */

/* Closes `type`. */
static void create_history(hid_t copy, hid_t type, hid_t space, const void *values)
{
    HW_SCOPED id = hw_must(H5Acreate2(copy, HW_HISTORY_ATTRIBUTE, type, space, H5P_DEFAULT, H5P_DEFAULT));
    hw_must(H5Awrite(id, type, values));
    hw_close(&type);
}

/* A list of several strings gets one more. */
static void write_list(const hw_attribute *history, hid_t copy, const char *line)
{
    hsize_t count = history->count + 1;
    char **strings = hw_allocate(count, sizeof *strings);
    for (size_t i = 0; i < count; i++)
        strings[i] = i < history->count ? string_of(history, i) : hw_format("%s", line);
    HW_SCOPED space = hw_must(H5Screate_simple(1, &count, NULL));
    hid_t type = hw_must(H5Tcopy(history->type));
    if (H5Tis_variable_str(type) <= 0)
        hw_must(H5Tset_size(type, H5T_VARIABLE));
    create_history(copy, type, space, strings);
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
    free(strings);
}

bool hw_write_history(hid_t original, hid_t copy, const char *line)
{
    if (!has_text_history(original)) {
        bool taken = hw_must(H5Aexists(original, HW_HISTORY_ATTRIBUTE));
        hw_set_attribute_text(copy, taken ? SPARE_ATTRIBUTE : HW_HISTORY_ATTRIBUTE, line);
        return !taken;
    }
    HW_SCOPED_ATTRIBUTE history = hw_read_attribute(original, HW_HISTORY_ATTRIBUTE);
    if (history.count > 1) {
        write_list(&history, copy, line);
        return true;
    }
    char *text = with_line(read_history(original), line);
    HW_SCOPED space = hw_must(history.count ? H5Scopy(history.space) : H5Screate(H5S_SCALAR));
    hid_t type = hw_must(H5Tcopy(history.type));
    bool variable = H5Tis_variable_str(type) > 0;
    if (!variable)
        hw_must(H5Tset_size(type, strlen(text)));
    create_history(copy, type, space, variable ? (void *)&text : text);
    free(text);
    return true;
}
