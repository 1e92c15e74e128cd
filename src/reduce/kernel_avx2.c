/* The kernels for x86 processors with AVX2. */
#include "reduce/kernel_table.h"

#ifdef __x86_64__
#define KERNEL_TABLE kernel_avx2
#define KERNEL_VECTOR 32
#define KERNEL_TARGET __attribute__((target("avx2,f16c")))
#define KERNEL_F16C

#include "reduce/kernel_loops.h"
#endif
