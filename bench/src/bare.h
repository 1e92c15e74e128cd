/* The bare loop: what plain loads and stores on shared memory achieve between two ranks, with no tags, requests or
 * locks. It shows roughly how far a library is from the hardware. */
#ifndef RACE_BARE_H
#define RACE_BARE_H

#include <stddef.h>

size_t bare_shared_size(void);

/* `shared` is zeroed memory that both ranks map. */
void bare_attach(void *shared, int rank);

void bare_send(const void *in, size_t length);
void bare_receive(void *out, size_t length);
void bare_sum(const float *in, float *out, size_t count);

#endif
