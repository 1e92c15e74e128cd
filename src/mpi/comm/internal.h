/* What the files of this chapter share. */
#ifndef MPI_COMM_INTERNAL_H
#define MPI_COMM_INTERNAL_H

#include "mpi/comm/communicator.h"

/* Keeps apart the creations of native groups that may be under way on one parent. */
typedef enum {
    CREATION_TAGGED,     /* MPI_Comm_create_group, with its tag */
    CREATION_COLLECTIVE, /* a call that all members of the parent make in the same order */
    CREATION_NAMED,      /* from groups, with a hash of the string */
    CREATION_LEADERS,    /* the two leaders of MPI_Intercomm_create, with its tag */
    CREATION_BRIDGE,     /* their sides, with a number that one of them has drawn */
    CREATION_TWIN        /* see twin.h */
} creation_t;

enum {
    CREATION_SHIFT = 60
};

static inline uint64_t creation_tag(creation_t creation, uint64_t detail)
{
    return (uint64_t)creation << CREATION_SHIFT | (detail & ((UINT64_C(1) << CREATION_SHIFT) - 1));
}

/* Errors: the string is too long. */
int creation_tag_named(const char *stringtag, uint64_t *tag);
int creation_check_tag(int tag);
/* Whether all of its processes are of this job. */
bool creation_is_in_job(const group_t *group);
/* Ends a call that makes a communicator from `group`, and has come to `code` so far. */
int creation_conclude(int code, const group_t *group, info_t *info, errhandler_t *errhandler, communicator_t *made);

/* Makes it known to the tables that hold communicators, once it has its native group. */
void communicator_announce(communicator_t *comm);

/* MPI_Comm_split on an intercommunicator. */
int intercomm_split(communicator_t *comm, int color, int key, communicator_t **newcomm);

/* Takes those hints of `info` that a communicator has. Either may be NULL. */
void hints_apply(communicator_t *comm, info_t *info);

/* Between these two, they count an intercommunicator's ranks by side. */
void words_add_intercomm(communicator_t *comm);
void words_remove_intercomm(communicator_t *comm);

#endif
