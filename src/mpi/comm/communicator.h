/*
 * Communicators. Each has a native group of its own. That of an intercommunicator holds one side and then the other, in
 * the same order at every member.
 */
#ifndef MPI_COMM_COMMUNICATOR_H
#define MPI_COMM_COMMUNICATOR_H

#include <limits.h>

#include "base/list.h"
#include "mpi/attr/attribute.h"
#include "mpi/base/name.h"
#include "mpi/comm/twin.h"

#define COMMUNICATOR_TAG_MAX INT_MAX

struct communicator {
    subject_t subject;
    comm_group_t *native;  /* of an intercommunicator, both sides */
    int rank, size;        /* on this side */
    int peers, first_peer; /* the ranks that messages name are so many members of `native`, from that one on */
    bool inter;
    handle_t session;          /* that it comes from, or 0 */
    struct topology *topology; /* NULL if it has none */
    struct pairings *pairings; /* of partitioned messages; one allocation, or NULL */
    struct failures *failures; /* see ft/recovery.c; likewise */

    twin_t twin;
    attributes_t attributes;
    _Atomic unsigned hints;                   /* see hints.c */
    _Atomic bool freed;                       /* by the program; requests may hold it for longer */
    communicator_t *next_inter, **inter_link; /* see words.c */
    unsigned windows;                         /* that have been made on it */
    list_t registered;                        /* see registry.h */
    char name[MPI_MAX_OBJECT_NAME];
};

/* What MPI_Comm_get_parent gives: NULL once the program has freed it. */
extern communicator_t *_Atomic communicator_parent;

/* The rank in `native` at which this side starts. */
static inline int communicator_first_local(const communicator_t *comm)
{
    return comm->inter && comm->first_peer == 0 ? comm->peers : 0;
}

COLD label_t communicator_label(const communicator_t *comm);
/* The error for an argument that is none of its peers' ranks. */
COLD int communicator_bad_rank(const communicator_t *comm, int error_class, const char *argument, int rank);

/* Has libcomm's reports speak of MPI. */
int words_start(void);
/* Makes MPI_COMM_WORLD and MPI_COMM_SELF, with no error handler, once layer_context is set. */
int communicators_start(void);
/* The first step of MPI_Finalize: deletes the attributes of MPI_COMM_SELF, and then those of MPI_COMM_WORLD.
 * If that succeeds, their handles are no longer valid. */
int communicators_stop(void);

/* Errors unless `comm` is of that kind. `name` is the argument's. */
int communicator_check_intra(const communicator_t *comm, const char *name);
int communicator_check_inter(const communicator_t *comm, const char *name);

/* One with no members yet, and the error handler and session of `parent`, which may be NULL. NULL when out of memory.
 */
communicator_t *communicator_create(communicator_t *parent);
/* Makes an intracommunicator of a native group, which it takes over even if it fails. NULL gives NULL. */
int communicator_adopt(communicator_t *parent, comm_group_t *native, communicator_t **comm);
/* The same for an intercommunicator, whose second side starts at rank `boundary`. Collective on each side. */
int communicator_adopt_sides(communicator_t *parent, comm_group_t *native, int boundary, communicator_t **comm);

#endif
