/* What the tool says on stderr, and how it ends on an error. */
#ifndef H5WARP_TOOLS_CLI_MESSAGE_H
#define H5WARP_TOOLS_CLI_MESSAGE_H

#include <hdf5.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HW_PRINTF __attribute__((format(printf, 1, 2)))
/* Room for two long paths and a cause. A longer message is cut short. */
#define HW_MESSAGE_SIZE 2048

enum { HW_EXIT_SUCCESS = 0, HW_EXIT_FAILURE = 1, HW_EXIT_USAGE = 2 };

/* Stops HDF5 from printing its error stack, and keeps the innermost cause as the thread's last error,
 * which hw_hdf5_cause() gives. */
void hw_capture_hdf5_errors(void);
const char *hw_hdf5_cause(void);

/* Messages may hold names from a file: they are made printable. */
void hw_warn(const char *format, ...) HW_PRINTF;
void hw_complain(const char *format, ...) HW_PRINTF; /* of an error, but carries on */
_Noreturn void hw_die(const char *format, ...) HW_PRINTF;
_Noreturn void hw_die_with(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
_Noreturn void hw_die_of_usage(const char *format, ...) HW_PRINTF;

/* Has hw_die() pass its message to `handler` before printing it. The handler need not return. */
void hw_before_dying(void (*handler)(const char *message));

/* Starts each later message with `place`, such as a file and a line, or with nothing if it is NULL. The text
 * is not copied. Returns the place that was set before. */
const char *hw_set_message_place(const char *place);

/* Has `handler` take each message instead of stderr.  */
void hw_divert_messages(void (*handler)(bool is_error, const char *message));
bool hw_messages_are_diverted(void);

/* Names the step under way, as the words that follow "cannot" in a message. */
void hw_doing(const char *format, ...) HW_PRINTF;
_Noreturn void hw_die_doing(const char *cause);

/* Says that the step needs a later HDF5 than the tool's. `sign` is what shows that. */
_Noreturn void hw_die_of_new_format(const char *sign);

/* Passes on the result of an HDF5 call, and dies if it is a failure. */
static inline int64_t hw_must(int64_t result)
{
    if (result < 0)
        hw_die_doing(hw_hdf5_cause());
    return result;
}

/* An identifier that is closed at the end of its scope. A close that fails has lost data, and is fatal. */
#define HW_SCOPED __attribute__((cleanup(hw_close))) hid_t
void hw_close(const hid_t *id);

/* These die when memory runs out. hw_allocate() gives zeros. */
void *hw_allocate(size_t count, size_t size) __attribute__((returns_nonnull));
char *hw_format(const char *format, ...) HW_PRINTF __attribute__((returns_nonnull));

/* Makes room for one more item in an array of `count`. The array starts as NULL, and grows only so. */
void *hw_grow(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
