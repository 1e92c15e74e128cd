/* An operation that is one collective and then some local work: a split, a dup, an exact sum. */
#ifndef COLL_DERIVED_COMPOUND_H
#define COLL_DERIVED_COMPOUND_H

#include "coll/coll.h"

typedef struct compound compound_t;

/* The first member of a block from malloc, which is freed when the operation ends. */
struct compound {
    /* Runs after the collective has succeeded, and may free a group. A failure sets the thread's error line. */
    comm_status_t (*conclude)(compound_t *compound);
    comm_group_t *group;
    comm_group_t *new_group; /* a group being made, or NULL; freed at the end unless `conclude` has taken it */

    comm_request_t *request;
    comm_request_t collective;
    task_t task;
    observer_t observer;
};

/* The first three fields are set, and `request` has been through request_begin. Every failure is the request's. */
void compound_start(compound_t *compound, comm_request_t *request, const coll_call_t *call);
/* For the request's class. */
void compound_describe(const comm_request_t *request, char *text, size_t capacity);

#endif
