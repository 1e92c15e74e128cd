/*
 * Ranks and tags, in MPI's terms and in libcomm's. A program's tag is the native one, and all from 0 to INT_MAX are
 * valid. Native tags from TAG_INTERNAL on are for the layer's own messages, which no receive of the program's matches.
 */
#ifndef MPI_PT2PT_ENVELOPE_H
#define MPI_PT2PT_ENVELOPE_H

#include "mpi/comm/communicator.h"

#define TAG_INTERNAL ((uint64_t)1 << 32)
#define TAG_POST (TAG_INTERNAL + 1) /* these two are in a window's group */
#define TAG_COMPLETE (TAG_INTERNAL + 2)
#define TAG_PARTITIONED ((uint64_t)1 << 63) /* a bit; the low half is the program's tag */
#define TAG_ANY (TAG_INTERNAL - 1)          /* what a receive with MPI_ANY_TAG shows in reports */

typedef struct {
    uint64_t tag;
    int rank; /* in comm->native, or COMM_NO_RANK or COMM_ANY_SOURCE */
} envelope_t;

static inline uint64_t envelope_mask(const envelope_t *envelope)
{
    return envelope->tag == TAG_ANY ? ~TAG_ANY : UINT64_MAX;
}

/* Both check the arguments. `tag_name` is for the error. */
int envelope_to(const communicator_t *comm, int dest, int tag, const char *tag_name, envelope_t *envelope);
int envelope_from(const communicator_t *comm, int source, int tag, const char *tag_name, envelope_t *envelope);

#endif
