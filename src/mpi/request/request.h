/*
 * Requests: the one mechanism by which every chapter runs an operation, whether it blocks, does not, or is persistent.
 * An operation goes in stages, and a stage is any number of libcomm's requests, its parts.
 *
 *     static int start(request_t *request)
 *     {
 *         const mine_t *mine = request->state;
 *         return error_check(comm_ibcast(request->comm->native, ..., request_add(request)));
 *     }
 *     static const request_class_t class = {.name = "MPI_Ibcast", .start = start};
 *
 *     request_t *request = request_create(&class, comm, 1, sizeof(mine_t));
 *     if (!request)
 *         return error_no_memory();
 *     ... fill request->state; request_keep(request, datatype) ...
 *     return request_submit(request, form, NULL);
 */
#ifndef MPI_REQUEST_REQUEST_H
#define MPI_REQUEST_REQUEST_H

#include "base/list.h"
#include "mpi/base/call.h"

/* From `advance`: it has added no parts, and wants to be asked again. */
enum {
    REQUEST_LATER = -1
};

/* Each function returns MPI_SUCCESS or an error, which ends the operation. Any may be NULL. */
typedef struct {
    const char *name; /* for stall reports */
    /* Adds the first stage's parts, if any: in the call that starts it, and again in each MPI_Start. */
    int (*start)(request_t *request);
    /* Runs when all parts have succeeded, and adds those of the next stage; if it adds none, the operation is over. It
     * runs inside whichever MPI call waits or polls, on any thread, and must not block. Such a request slows all
     * waiting while it is pending, so a single stage is better off with `finish`. */
    int (*advance)(request_t *request);
    /* The local step after the last stage has succeeded, in the call that finds that out. */
    int (*finish)(request_t *request);
    /* Frees what `state` points to. It runs once, even if `start` has failed or never run. */
    int (*clear)(request_t *request);
    /* For MPI_Cancel, which is an error without it. */
    int (*cancel)(request_t *request);
    /* Writes the status each time that the program asks for it. */
    int (*query)(request_t *request, MPI_Status *status);
    bool receives;   /* the first part is a receive of `capacity` bytes, and gives the status */
    bool releasable; /* unless it keeps an object, its parts need nothing in `state`, and no `finish` */
} request_class_t;

typedef enum {
    REQUEST_UNUSED, /* or plain */
    REQUEST_INACTIVE,
    REQUEST_ACTIVE,
    REQUEST_ENDED
} request_phase_t;

enum {
    REQUEST_KEPT = 3,
    REQUEST_INLINE_PARTS = 2,
    REQUEST_INLINE_STATE = 112
};

/* Chapters use `comm`, `capacity` and `state`. */
struct request {
    object_t object;
    handle_t plain;       /* its handle while it is plain, and otherwise 0; see plain.h */
    int source;           /* of a plain receive */
    communicator_t *comm; /* held; may be NULL */
    size_t capacity;
    union {
        comm_request_t *inline_parts[REQUEST_INLINE_PARTS];
        request_t *next_unused;
    };

    uint8_t phase;
    bool persistent;
    _Atomic bool cancel_asked;
    int code; /* its first error */
    const request_class_t *class;
    void *state;
    comm_request_t **parts;
    size_t count, done; /* parts of this stage, and those of them that have been completed */
    /* While the operation is in other hands, the program waits for this and touches nothing else. */
    comm_request_t *gate;
    void *kept[REQUEST_KEPT];
    list_t staged, abandoned; /* see background.h */
    MPI_Status status;
    _Alignas(max_align_t) char inline_state[REQUEST_INLINE_STATE];
};

/* An inactive request, with room for `parts` in each stage and a zeroed state. NULL when out of memory. */
request_t *request_create(const request_class_t *class, communicator_t *comm, size_t parts, size_t state_size);
/* Holds an object, such as a datatype, for as long as the request lasts: up to REQUEST_KEPT of them. Takes NULL. */
void request_keep(request_t *request, void *object);

/* The place for one more part. It may stay NULL. */
static inline comm_request_t **request_add(request_t *request)
{
    request->parts[request->count] = NULL;
    return &request->parts[request->count++];
}

/* Runs it to its end, starts it, or leaves it for MPI_Start, as the form says. It takes the request, whatever it
 * returns. `status` is for a blocking form, and may be NULL. */
int request_submit(request_t *request, form_t form, MPI_Status *status);
/* Gives up a reference, and with the last frees the request: also for one that will not be submitted after all.
 * Returns what `clear` does. */
int request_drop(request_t *request);
/* A `cancel` for a single stage of at most two sends and receives. */
int request_cancel_parts(request_t *request);

/* One request that stands for every nonblocking operation that has succeeded at once, with an empty status. */
extern HIDDEN request_t *request_complete;
extern HIDDEN handle_t request_complete_handle;

/* The functions of this generalized request are Fortran subroutines. Any other request, or NULL, is ignored. */
void generalized_set_fortran(request_t *request);

/* Starts the stages that are due. Blocking calls of libcomm's do so by themselves; a call that polls has to. */
void requests_advance(void);
/* Polls libcomm first, which gives the core away if there was nothing to do and other ranks need it. */
void requests_progress(void);

/* In MPI_Init, once the thread level is known. */
int requests_start(void);
/* In MPI_Finalize, before comm_finalize, which then finishes the operations whose requests have been freed. */
int requests_stop(void);

#endif
