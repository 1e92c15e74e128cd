/* An operation on a group that waits for requests of its own, one at a time. Most are one collective and then some
 * local work: a split, a dup, an exact sum. */
#ifndef COLL_DERIVED_COMPOUND_H
#define COLL_DERIVED_COMPOUND_H

#include "coll/coll.h"

typedef struct compound compound_t;

/* The first member of a block from malloc, which is freed when the operation ends. */
struct compound {
    /* Runs after the collective has succeeded, and may free a group. A failure sets the thread's error line. */
    comm_status_t (*conclude)(compound_t *compound);
    comm_group_t *group;     /* NULL once it is freed */
    comm_group_t *new_group; /* a group being made, or NULL; freed at the end unless `conclude` has taken it */

    comm_request_t *request;
    void (*end)(compound_t *compound);
    comm_request_t part;
    task_t task;
    observer_t observer;
};

/* The first three fields are set, and `request` has been through request_begin. Every failure is the request's. */
void compound_start(compound_t *compound, comm_request_t *request, const coll_call_t *call);
/* For the request's class, whose kind is REQUEST_COMPOUND. */
void compound_describe(const comm_request_t *request, char *text, size_t capacity);

/* In place of compound_start, for one that starts its parts itself. `run` is the task that follows each part's end, and
 * `end` is called if the engine goes first. */
void compound_attach(compound_t *compound, comm_request_t *request, bool (*run)(task_t *task),
                     void (*end)(compound_t *compound));
/* Frees it and any `new_group`. The caller then ends the request. */
void compound_free(compound_t *compound);
/* The request of the compound to which one of the engine's observers belongs, or NULL. */
const comm_request_t *compound_request_of(const observer_t *observer);

#endif
