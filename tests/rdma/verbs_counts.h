/*
 * What a process has asked of its RDMA devices. The guest cannot time anything, so tests count instead. Link the
 * library verbs_counts, or put it in LD_PRELOAD; with VERBS_COUNTS=print it prints the counts at exit.
 */
#ifndef TESTS_RDMA_VERBS_COUNTS_H
#define TESTS_RDMA_VERBS_COUNTS_H

#include <stddef.h>

typedef struct {
    long registrations, registered_bytes; /* so far, whether or not they still exist */
    long watched_registrations;           /* those that overlap the watched buffer */
    long queue_pairs, queue_pairs_made;   /* reliable connected ones: now, and so far */
    long keys_unpacked;

    /* Work requests on those queue pairs. An empty write is how UCX flushes, and counts only in the total. */
    long requests, sends, writes, reads, atomics;
    long sent_bytes; /* these land in UCX's own buffers, so the receiver has to copy them */
    long written_bytes, read_bytes;
} verbs_counts_t;

verbs_counts_t verbs_counts(void);
void verbs_watch(const void *buffer, size_t length);

#endif
