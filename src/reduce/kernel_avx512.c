/* The kernels for x86 processors with AVX-512. */
#include "reduce/kernel_table.h"

#ifdef __x86_64__
#define KERNEL_TABLE kernel_avx512
#define KERNEL_VECTOR 64
#define KERNEL_TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#define KERNEL_F16C

#include "reduce/kernel_loops.h"
#endif
