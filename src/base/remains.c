#include "base/remains.h"

#include <stdlib.h>

void remains_add(remains_t *remains, void *block)
{
    if (remains && remains->count == remains->capacity) {
        const size_t capacity = 2 * remains->capacity + 8;
        void **blocks = realloc(remains->blocks, capacity * sizeof *blocks);

        if (blocks)
            *remains = (remains_t){blocks, remains->count, capacity};
    }
    if (remains && remains->count < remains->capacity)
        remains->blocks[remains->count++] = block;
    else
        free(block);
}

void remains_free(remains_t *remains)
{
    for (size_t i = 0; i < remains->count; i++)
        free(remains->blocks[i]);
    free(remains->blocks);
    *remains = (remains_t){0};
}
