/* The kernels for any processor. The compiler maps 16-byte vectors to SSE2, NEON or plain registers. */
#define KERNEL_TABLE kernel_portable
#define KERNEL_VECTOR 16
#define KERNEL_TARGET

#include "reduce/kernel_loops.h"
