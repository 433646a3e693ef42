/* Keeps each thread's last error message. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char last_error[HW_ERROR_SIZE];

h5warp_status hw_fail(h5warp_status status, const char *format, ...)
{
    char text[sizeof last_error] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(last_error, text, sizeof text);
    return status;
}

const char *h5warp_last_error(void)
{
    return last_error;
}
