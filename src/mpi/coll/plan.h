/* What the files that make a plan share. Those that return an int check arguments as they go. */
#ifndef MPI_COLL_PLAN_H
#define MPI_COLL_PLAN_H

#include "mpi/coll/collective.h"

enum {
    PLAN_CALLS = 3
};

typedef struct {
    size_t count;
    unsigned label;    /* of its calls */
    comm_group_t *own; /* a persistent call's group, or NULL */
    void **held;       /* datatypes, and the operator */
    size_t held_count;
    char *room;    /* for arrays: what is left of plan_room's bytes */
    void *partial; /* from malloc: results on their way between the sides of an intercommunicator */
    bool reduces;  /* `reducer` is in use */
    bool started;  /* these two are for a call that waits for the twin; see comm/twin.h */
    uint64_t ticket;
    reducer_t reducer;
    comm_call_t calls[PLAN_CALLS];
} plan_t;

static inline void *plan_take(plan_t *plan, size_t count, size_t size)
{
    void *taken = plan->room;

    plan->room += count * size;
    return taken;
}

static inline comm_call_t *plan_add(plan_t *plan, unsigned kind)
{
    comm_call_t *call = &plan->calls[plan->count++];

    *call = (comm_call_t){.collective = (comm_collective_t)kind, .label = plan->label};
    return call;
}

static inline void plan_hold(plan_t *plan, void *object)
{
    plan->held[plan->held_count++] = object_hold(object);
}

/* A call among this side of an intercommunicator, whose first rank is the root. */
static inline comm_call_t *plan_add_local(plan_t *plan, unsigned kind, const communicator_t *comm)
{
    comm_call_t *call = plan_add(plan, kind);

    call->first = communicator_first_local(comm);
    call->members = comm->size;
    return call;
}

/* An exchange of at most one message each way with that remote rank, which may be MPI_PROC_NULL. NULL is for none. */
void plan_add_swap(plan_t *plan, const communicator_t *comm, int remote, const comm_data_t *send,
                   const comm_data_t *receive);

/* The operand's block for its peer of that index. */
int operand_block(const operand_t *operand, int index, comm_data_t *data);
/* All its blocks as one buffer. An uneven or typed one also gets the blocks' places in that. */
int operand_whole(plan_t *plan, const operand_t *operand, comm_data_t *data, const size_t **lengths,
                  const size_t **offsets);
/* The bytes of a plan's room that this takes at most. */
size_t operand_room(const operand_t *operand);

/* Calls that only move data: by libcomm's call of the same kind, or by a message for each block. */
int plan_move(plan_t *plan, const collective_t *collective);
int plan_exchange(plan_t *plan, const collective_t *collective);
int plan_reduction(plan_t *plan, const collective_t *collective);

COLD int collective_aliased(void);

#endif
