/* Which vector instructions the CPU back end uses. A coding compiles its inner loops once for each set. */
#ifndef H5WARP_CPU_INSTRUCTION_SET_H
#define H5WARP_CPU_INSTRUCTION_SET_H

#include <stdbool.h>

typedef enum hw_instruction_set {
    HW_SCALAR,
    HW_VECTOR,      /* AVX2 or NEON */
    HW_WIDE_VECTOR, /* AVX-512 */
} hw_instruction_set;

/* The best that the processor has, unless a test has chosen another with hw_cpu_use_set(). */
hw_instruction_set hw_current_instruction_set(void);

/* Evaluates the argument that suits the current set. Those that this architecture lacks are not compiled. */
#if defined(__x86_64__)
#define HW_FOR_INSTRUCTION_SET(scalar, vector, wide)                                                         \
    (hw_current_instruction_set() == HW_WIDE_VECTOR ? (wide)                                                 \
     : hw_current_instruction_set() == HW_VECTOR    ? (vector)                                               \
                                                    : (scalar))
#elif defined(__aarch64__)
#define HW_FOR_INSTRUCTION_SET(scalar, vector, wide)                                                         \
    (hw_current_instruction_set() == HW_VECTOR ? (vector) : (scalar))
#else
#define HW_FOR_INSTRUCTION_SET(scalar, vector, wide) (scalar)
#endif

#endif
