/*
 * Long copies into memory that another core is about to read.
 *
 * Ordinary stores first take each line back from the reader's cache. Between cores that share a cache that is cheap.
 * Between distant ones it can cost twice as much as streaming stores, which go to memory without asking. Which holds
 * depends on the processor and, in a virtual machine, changes by the second; so a copier times both now and then.
 */
#ifndef BASE_NT_COPY_H
#define BASE_NT_COPY_H

#include "base/util.h"

/* Shorter copies do not earn back the wait for streaming stores to drain. */
#define NT_COPY_FROM (2 * KIB)

/* One for each reader, or set of readers. Zeroed, it starts with ordinary stores. */
typedef struct {
    uint32_t copies;
    uint32_t cost[2]; /* ticks for a KiB: ordinary, streaming; 0 until it is tried */
    bool streams;
} nt_copier_t;

/* As memcpy of at least NT_COPY_FROM bytes. A later release store publishes them. */
void nt_copy(nt_copier_t *copier, void *to, const void *from, size_t length);

#endif
