/*
 * What the fast paths know of communicators and datatypes: tables that the low bits of a handle index. They hold the
 * intracommunicators, and the committed types whose data is one piece from the buffer's address on. An entry never
 * replaces another, so readers need no lock; an object whose place is taken only goes the general way.
 */
#ifndef MPI_PT2PT_SHORTCUT_H
#define MPI_PT2PT_SHORTCUT_H

#include "mpi/base/call.h"

enum {
    SHORTCUTS = 1 << 16 /* one instruction makes such an index, and pages that are not used cost nothing */
};

/* An array for each field, so that one register reaches them all with no shift. */
typedef struct {
    handle_t comm_handles[SHORTCUTS], type_handles[SHORTCUTS];
    comm_group_t *groups[SHORTCUTS];
    communicator_t *comms[SHORTCUTS];
    size_t type_sizes[SHORTCUTS];
} shortcuts_t;

extern HIDDEN shortcuts_t shortcuts;

static inline size_t shortcut_index(handle_t handle)
{
    return handle % SHORTCUTS;
}

/* For any communicator before its handle reaches the program, and for any type once it is committed. */
void shortcut_add_communicator(communicator_t *comm);
void shortcut_add_datatype(const datatype_t *type);
/* For either, before it goes. */
void shortcut_remove(const object_t *object);
/* For errors only, since it searches. With a reference for the caller; NULL if it has been freed. */
communicator_t *shortcut_find(const comm_group_t *group);
/* In MPI_Finalize. */
void shortcuts_stop(void);

#endif
