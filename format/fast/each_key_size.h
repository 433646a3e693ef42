/* Includes the file that HW_TEMPLATE names twice, for keys of 4 bytes and of 8. Vector code needs the real
 * widths, and C has no templates. The file uses these:
 *
 *     HW_WORD, HW_KEY   the unsigned and the signed integer
 *     HW_REAL           the floating-point type of the same size
 *     HW_SIZED(name)    a function's name: name_32 or name_64 in C, and an overload in CUDA */

#ifdef __cplusplus
#define HW_SIZED_AS(name, bits) name
#else
#define HW_SIZED_AS(name, bits) name##_##bits
#endif

#define HW_WORD uint32_t
#define HW_KEY int32_t
#define HW_REAL float
#define HW_SIZED(name) HW_SIZED_AS(name, 32)
#include HW_TEMPLATE
#undef HW_WORD
#undef HW_KEY
#undef HW_REAL
#undef HW_SIZED

#define HW_WORD uint64_t
#define HW_KEY int64_t
#define HW_REAL double
#define HW_SIZED(name) HW_SIZED_AS(name, 64)
#include HW_TEMPLATE
#undef HW_WORD
#undef HW_KEY
#undef HW_REAL
#undef HW_SIZED

#undef HW_SIZED_AS
#undef HW_TEMPLATE
