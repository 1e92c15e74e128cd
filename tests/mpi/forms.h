/* Runs a collective in each of its three forms. */
#ifndef TESTS_MPI_FORMS_H
#define TESTS_MPI_FORMS_H

#include "check.h"

static enum {
    BLOCKING,
    NONBLOCKING,
    PERSISTENT,
    FORMS
} form;

static inline int finish_form(int code, MPI_Request *request)
{
    if (code == MPI_SUCCESS && form == PERSISTENT)
        code = MPI_Start(request);
    if (code == MPI_SUCCESS)
        code = MPI_Wait(request, MPI_STATUS_IGNORE);
    return code == MPI_SUCCESS && form == PERSISTENT ? MPI_Request_free(request) : code;
}

static MPI_Request form_request;

/* For example IN_FORM(Bcast, Ibcast, buffer, ...). */
#define IN_FORM(name, iname, ...)                                                                                      \
    (form == BLOCKING                                                                                                  \
         ? MPI_##name(__VA_ARGS__)                                                                                     \
         : finish_form(form == NONBLOCKING ? MPI_##iname(__VA_ARGS__, &form_request)                                   \
                                           : MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &form_request),             \
                       &form_request))

/* Between the first third of the world's ranks and the rest. There are at least two. */
static inline MPI_Comm make_intercomm(void)
{
    const int boundary = (size + 2) / 3;
    MPI_Comm side, inter;

    OK(MPI_Comm_split(MPI_COMM_WORLD, rank < boundary, rank, &side));
    OK(MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank < boundary ? boundary : 0, 0, &inter));
    OK(MPI_Comm_free(&side));
    return inter;
}

/* This process in a communicator, of either kind. */
typedef struct {
    MPI_Comm comm;
    int inter, rank, size, peers;
    int first_peer;        /* in the world */
    int root;              /* the argument that makes the world's last rank the root */
    bool is_root, is_leaf; /* it has the root's buffer; it has the other */
} place_t;

static inline place_t place_in(MPI_Comm comm)
{
    place_t place = {.comm = comm, .peers = size, .root = size - 1, .is_root = rank == size - 1, .is_leaf = true};

    OK(MPI_Comm_test_inter(comm, &place.inter));
    OK(MPI_Comm_rank(comm, &place.rank));
    OK(MPI_Comm_size(comm, &place.size));
    if (place.inter) {
        place.peers = size - place.size;
        place.is_leaf = place.rank == rank;
        place.first_peer = place.is_leaf ? place.size : 0;
        place.root = place.is_leaf ? place.peers - 1 : place.is_root ? MPI_ROOT : MPI_PROC_NULL;
    }
    return place;
}

/* Runs the function in every form, on the world and on an intercommunicator. */
static inline void everywhere(void (*run)(const place_t *place))
{
    MPI_Comm comms[] = {MPI_COMM_WORLD, size > 1 ? make_intercomm() : MPI_COMM_NULL};

    for (int i = 0; i < 1 + (size > 1); i++) {
        const place_t place = place_in(comms[i]);

        for (form = BLOCKING; form < FORMS; form++)
            run(&place);
    }
    if (size > 1)
        OK(MPI_Comm_free(&comms[1]));
}

/* An int, and then a gap of one. */
static inline MPI_Datatype make_spaced(void)
{
    MPI_Datatype type;

    OK(MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type));
    OK(MPI_Type_commit(&type));
    return type;
}

#endif
