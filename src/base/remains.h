/* The memory of handles that finalize has ended. It is kept for a while, so that a late call on one can be refused. */
#ifndef BASE_REMAINS_H
#define BASE_REMAINS_H

#include <stddef.h>

/* Empty when zeroed. */
typedef struct {
    void **blocks;
    size_t count, capacity;
} remains_t;

/* Takes a block from malloc. Frees it at once if `remains` is NULL, or if there is no memory to list it. */
void remains_add(remains_t *remains, void *block);
/* Frees them all, and leaves it empty. */
void remains_free(remains_t *remains);

#endif
