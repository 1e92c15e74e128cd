/*
 * Long copies into memory that another core is about to read, with non-temporal (streaming) stores where those are
 * faster.
 *
 * An ordinary store must first invalidate the line in the reader's cache. Between cores that share a cache that is
 * cheap. Between distant cores it can cost twice as much as a streaming store, which goes straight to memory. A virtual
 * machine's cores move between the two cases by the second, so a copier times both kinds now and then.
 */
#ifndef BASE_NT_COPY_H
#define BASE_NT_COPY_H

#include "base/util.h"

/* In a shorter copy, the fence after streaming stores costs more than they save. */
#define NT_COPY_FROM (2 * KIB)

/* One for each reader, or set of readers. Zeroed, it starts with ordinary stores. */
typedef struct {
    uint32_t copies;
    uint32_t cost[2]; /* ticks for a KiB: ordinary, streaming; 0 until it is tried */
    bool streams;
} nt_copier_t;

/* As memcpy of at least NT_COPY_FROM bytes. A later release store publishes them. */
void nt_copy(nt_copier_t *copier, void *to, const void *from, size_t length);
/* The same, with streaming stores wherever the processor has them. */
void nt_copy_streaming(void *to, const void *from, size_t length);
/* For a caller that could write the bytes in place: true if the reader is near and the next copy is not timed, and then
 * it counts as made. */
bool nt_copy_skip(nt_copier_t *copier);

#endif
