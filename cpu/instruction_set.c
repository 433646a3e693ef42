/* Asks the processor which vector instructions it has. */
#include "cpu/instruction_set.h"
#include "cpu/cpu.h"

static int highest_allowed = HW_WIDE_VECTOR;

static int highest_supported(void)
{
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
        !__builtin_cpu_supports("popcnt"))
        return HW_SCALAR;
    /* Processors from before VBMI2 would in any case lower their clocks for wide vectors. */
    bool wide = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
                __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni") &&
                __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("vpclmulqdq");
    return wide ? HW_WIDE_VECTOR : HW_VECTOR;
#elif defined(__aarch64__)
    return HW_VECTOR; /* every 64-bit Arm processor has NEON */
#else
    return HW_SCALAR;
#endif
}

hw_instruction_set hw_current_instruction_set(void)
{
    int supported = highest_supported();
    return (hw_instruction_set)HW_MIN(highest_allowed, supported);
}

bool hw_cpu_use_set(int set)
{
    highest_allowed = set;
    return set <= highest_supported();
}

const char *hw_cpu_vectors(void)
{
#if defined(__aarch64__)
    static const char *const names[] = {"scalar", "neon"};
#else
    static const char *const names[] = {"scalar", "avx2", "avx512"};
#endif
    return names[hw_current_instruction_set()];
}
