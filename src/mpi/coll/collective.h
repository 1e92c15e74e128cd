/*
 * A collective as the program has called it. From this comes a plan: up to three calls of libcomm's, which a group runs
 * in order. A blocking call runs the plan, and a request starts it, once or again and again.
 */
#ifndef MPI_COLL_COLLECTIVE_H
#define MPI_COLL_COLLECTIVE_H

#include "mpi/comm/communicator.h"
#include "mpi/op/reducer.h"

/* A call of MPI's: a comm_collective_t where libcomm has the same, and otherwise one of these. */
enum {
    COLLECTIVE_ALLTOALLW = COMM_COLLECTIVE_EXCHANGE,
    COLLECTIVE_NEIGHBOR_ALLGATHER,
    COLLECTIVE_NEIGHBOR_ALLGATHERV,
    COLLECTIVE_NEIGHBOR_ALLTOALL,
    COLLECTIVE_NEIGHBOR_ALLTOALLV,
    COLLECTIVE_NEIGHBOR_ALLTOALLW,
    COLLECTIVES
};

typedef enum {
    SHAPE_NONE,   /* the call ignores it at this process */
    SHAPE_ONE,    /* `count` elements, for whichever peer */
    SHAPE_EVEN,   /* `count` for each peer */
    SHAPE_UNEVEN, /* `counts`, at `displs` elements; in a reduction they follow each other */
    SHAPE_TYPED   /* `counts` of `types`, at `displs` bytes */
} shape_t;

typedef struct {
    buffer_names_t buffer;
    const char *displs;
} operand_names_t;

/* A buffer, with the arguments that describe it. */
typedef struct {
    shape_t shape;
    int blocks; /* its peers; collective_run sets it */
    const operand_names_t *names;
    const void *buffer;
    MPI_Count count;
    datatype_t *type;
    numbers_t counts, displs;
    const MPI_Datatype *types;
} operand_t;

typedef struct {
    unsigned kind;
    communicator_t *comm;
    operand_t send, receive; /* both are a broadcast's buffer */
    int root;
    op_t *op;
} collective_t;

/* Checks the arguments that the entry point has not, and runs the call in that form. */
int collective_run(collective_t *collective, form_t form);

/* MPI's name for one of libcomm's collectives or labels, such as "bcast" or "label 2"; NULL for any other term. */
const char *collective_term(const char *term);

#endif
