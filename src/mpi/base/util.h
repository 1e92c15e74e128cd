/* Attributes for symbols, and the layer's lock. */
#ifndef MPI_BASE_UTIL_H
#define MPI_BASE_UTIL_H

#include <pthread.h>

#include "base/util.h"

#define EXPORTED __attribute__((visibility("default")))
/* For the declaration of a variable that a fast path reads, which is then reached without the global offset table. */
#define HIDDEN __attribute__((visibility("hidden")))
/* Runs as the library is loaded. */
#define CONSTRUCTOR __attribute__((constructor))

/* After the definition of PMPI_Name: makes MPI_Name a second name for it, which a profiling library may replace. */
#define PROFILED(name) EXPORTED __typeof__(P##name) name __attribute__((weak, alias("P" #name)));

/* Whether several threads may be in MPI at once. Only MPI_Init changes it. */
extern HIDDEN bool layer_threaded;
extern HIDDEN pthread_mutex_t layer_mutex;

/* Not recursive. Objects may be made, and errors too, while it is held; but none released. */
static inline void layer_lock(void)
{
    if (UNLIKELY(layer_threaded))
        pthread_mutex_lock(&layer_mutex);
}

static inline void layer_unlock(void)
{
    if (UNLIKELY(layer_threaded))
        pthread_mutex_unlock(&layer_mutex);
}

#endif
