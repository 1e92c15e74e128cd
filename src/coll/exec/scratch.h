/* Working memory for collectives, kept from one call to the next so that repeated calls allocate nothing. */
#ifndef COLL_EXEC_SCRATCH_H
#define COLL_EXEC_SCRATCH_H

#include "base/util.h"

typedef struct scratch {
    struct scratch *next; /* among the spares */
    size_t capacity;
    _Alignas(CACHE_LINE) char bytes[];
} scratch_t;

/* Makes *scratch, which may be NULL, hold `length` bytes, and keeps its contents. False when out of memory. */
bool scratch_reserve(scratch_t **spares, scratch_t **scratch, size_t length);
/* Sets *scratch to NULL. */
void scratch_release(scratch_t **spares, scratch_t **scratch);
void scratch_destroy(scratch_t **spares);

#endif
