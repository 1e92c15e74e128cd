/* The bare loop: what plain loads and stores on shared memory achieve between two ranks, with no tags, requests or
 * locks. The best of its ways of copying shows how far a library is from the hardware. */
#ifndef RACE_BARE_H
#define RACE_BARE_H

#include <stdbool.h>
#include <stddef.h>

/* How a long message moves. */
typedef enum {
    BARE_PIPELINE,      /* through shared chunks, with both ranks copying */
    BARE_STREAMING,     /* the same, with non-temporal stores into the chunks */
    BARE_KERNEL_HALVES, /* the kernel copies it, half for each rank */
    BARE_DIRECT,        /* the receiver copies it; this way and the next need bare_buffers */
    BARE_DIRECT_HALVES
} bare_way_t;

size_t bare_shared_size(void);

/* `shared` is zeroed memory that both ranks map. */
void bare_attach(void *shared, int rank);
/* This rank's two buffers in that memory. False if they are shorter than `length`. */
bool bare_buffers(size_t length, char **in, char **out);
void bare_choose(bare_way_t chosen);

void bare_send(const void *in, size_t length);
void bare_receive(void *out, size_t length);
void bare_sum(const float *in, float *out, size_t count);

#endif
