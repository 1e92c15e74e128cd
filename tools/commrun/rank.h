/* Starting and signalling the ranks of a world. Only the main thread may. */
#ifndef COMMRUN_RANK_H
#define COMMRUN_RANK_H

#include "world.h"

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

typedef struct {
    char text[sizeof "rank 2147483647 of spawn 2147483647"];
} rank_name_t;

rank_name_t rank_name(int world, int rank);
/* Starts the world's next rank. Returns 0 or, after a note, an exit status. */
int rank_start(world_t *world, const options_t *options, const program_t *program);
/* To those from `first` on. */
void rank_signal_all(const world_t *world, int first, int number);

#endif
