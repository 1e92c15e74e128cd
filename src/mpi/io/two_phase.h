/*
 * A pass in two phases: data travels between ranks and aggregators, and only those use the file, in large calls.
 *
 * The file is cut into windows, which are dealt out to the aggregators in turn. A round takes one window of each, from
 * the first in which any rank has data left, and has three steps:
 *
 *     notices   each rank tells each how much it has in that one's window, where its data goes on, and of any failure
 *     pieces    ranks tell aggregators which bytes those are; for a read, the aggregators then read them
 *     data      it goes straight between the program's buffers and the windows; for a write, these are then written
 */
#ifndef MPI_IO_TWO_PHASE_H
#define MPI_IO_TWO_PHASE_H

#include "mpi/io/access.h"

typedef struct two_phase two_phase_t;

/* NULL when out of memory. One serves any number of passes. */
two_phase_t *two_phase_create(const file_t *file);
void two_phase_destroy(two_phase_t *state);

/* All ranks give the same last three; `start` is the lowest offset of any. The pass is ordered in the view. */
void two_phase_begin(two_phase_t *state, const pass_t *pass, MPI_Offset start, uint32_t window, int aggregators);
/* Starts the next step, once the one before has ended. It leaves no request when the pass is over. */
comm_status_t two_phase_step(two_phase_t *state, comm_request_t **request);
/* Frees the buffers. Gives this rank's own error, and how much of its data is known to have been moved, whoever has
 * failed. */
int two_phase_end(two_phase_t *state, size_t *moved);

#endif
