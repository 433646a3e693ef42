/* Messages on stderr, the ends of the tool, and allocation that dies when it fails. */
#include "tools/cli/message.h"

#include "base/error.h"
#include "tools/cli/progress.h"
#include "tools/cli/text.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FORMAT_INTO(buffer, format)                                                                          \
    do {                                                                                                     \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        vsnprintf(buffer, sizeof(buffer), format, arguments);                                                \
        va_end(arguments);                                                                                   \
    } while (0)

static char step[HW_MESSAGE_SIZE / 2] = "start";
static const char *message_place;
static void (*before_dying)(const char *message);
static void (*diversion)(bool is_error, const char *message);

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *unused)
{
    (void)unused;
    if (depth == 0 && error->desc)
        hw_fail(H5WARP_ERROR_HDF5, "%s", error->desc);
    return 0;
}

static herr_t on_hdf5_error(hid_t stack, void *unused)
{
    return H5Ewalk2(stack, H5E_WALK_UPWARD, keep_innermost, unused);
}

void hw_capture_hdf5_errors(void)
{
    H5Eset_auto2(H5E_DEFAULT, on_hdf5_error, NULL);
}

const char *hw_hdf5_cause(void)
{
    on_hdf5_error(H5E_DEFAULT, NULL); /* H5Aiterate2() fails without calling it */
    return *h5warp_last_error() ? h5warp_last_error() : "HDF5 gives no cause";
}

const char *hw_set_message_place(const char *place)
{
    const char *before = message_place;
    message_place = place;
    return before;
}

void hw_divert_messages(void (*handler)(bool is_error, const char *message))
{
    diversion = handler;
}

bool hw_messages_are_diverted(void)
{
    return diversion != NULL;
}

static void say(bool is_error, const char *message)
{
    if (diversion) {
        diversion(is_error, message);
        return;
    }
    hw_progress_clear();
    fflush(stdout);
    fprintf(stderr, "h5warp: %s", is_error ? "" : "warning: ");
    if (message_place) {
        hw_print_text(stderr, message_place);
        fputs(": ", stderr);
    }
    hw_print_text(stderr, message);
    fputc('\n', stderr);
}

/* Skips the exit handlers: HDF5 1.10 crashes in its own after a write has failed. */
static _Noreturn void end(int status, const char *message)
{
    if (before_dying)
        before_dying(message);
    say(true, message);
    _exit(status);
}

void hw_warn(const char *format, ...)
{
    char message[HW_MESSAGE_SIZE];
    FORMAT_INTO(message, format);
    say(false, message);
}

void hw_complain(const char *format, ...)
{
    char message[HW_MESSAGE_SIZE];
    FORMAT_INTO(message, format);
    say(true, message);
}

void hw_die(const char *format, ...)
{
    char message[HW_MESSAGE_SIZE];
    FORMAT_INTO(message, format);
    end(HW_EXIT_FAILURE, message);
}

void hw_die_with(int status, const char *format, ...)
{
    char message[HW_MESSAGE_SIZE];
    FORMAT_INTO(message, format);
    end(status, message);
}

void hw_die_of_usage(const char *format, ...)
{
    char message[HW_MESSAGE_SIZE];
    FORMAT_INTO(message, format);
    end(HW_EXIT_USAGE, message);
}

void hw_before_dying(void (*handler)(const char *message))
{
    before_dying = handler;
}

void hw_doing(const char *format, ...)
{
    FORMAT_INTO(step, format);
}

void hw_die_of_new_format(const char *sign)
{
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    hw_die("cannot %s: it is too new for this tool's HDF5, %u.%u.%u (%s); build h5warp against a later HDF5, "
           "or have the file written in an older format, as with libver='earliest' in h5py",
           step, major, minor, release, sign);
}

/* HDF5 has no error code for a later format, only messages such as "bad version number for datatype message".
 * A bad version of an object header is what it says of any address that leads to damaged bytes. */
static bool tells_of_new_format(const char *cause)
{
    static const char *const signs[] = {"bad version number for", "wrong version number in",
                                        "bad version # ",         "bad superblock version",
                                        "unknown datatype class", "'fail if unknown' flag"};
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (strstr(cause, signs[i]))
            return true;
    return false;
}

void hw_die_doing(const char *cause)
{
    if (tells_of_new_format(cause))
        hw_die_of_new_format(cause);
    /* When a system call fails, HDF5 adds offsets and addresses to its message. Only the message helps. */
    static const char marker[] = "error message = '";
    const char *system = strstr(cause, marker);
    if (system)
        cause = system + strlen(marker);
    hw_die("cannot %s: %.*s", step, (int)strcspn(cause, system ? "'" : ""), cause);
}

void hw_close(const hid_t *id)
{
    if (*id >= 0)
        hw_must(H5Idec_ref(*id));
}

static void *must_have(void *memory)
{
    if (!memory)
        hw_die_doing("out of memory");
    return memory;
}

void *hw_allocate(size_t count, size_t size)
{
    return must_have(calloc(count ? count : 1, size ? size : 1));
}

char *hw_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return must_have(length < 0 ? NULL : text);
}

void *hw_grow(void *items, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be kept. */
    if (count & (count - 1))
        return items;
    return must_have(reallocarray(items, count ? 2 * count : 1, size));
}
