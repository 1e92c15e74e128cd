/* A group that its members make alone, with messages on a parent group whose other members take no part. */
#ifndef COLL_DERIVED_SUBSET_H
#define COLL_DERIVED_SUBSET_H

#include "proto/engine.h"

/* `request` has been through request_init. `ranks` are distinct members of `parent`, this process among them, and are
 * not needed afterwards. `made` is written when the request succeeds. */
void subset_start(comm_request_t *request, comm_group_t *parent, uint64_t tag, const int *ranks, int count,
                  comm_group_t **made);

typedef struct {
    uint64_t id; /* the same at all members, and no group's */
    const comm_group_t *parent;
    int rank; /* in the parent: the member that it needs next */
} subset_wait_t;

/* False unless the request is a creation that waits for a member. */
bool subset_get_wait(const comm_request_t *request, subset_wait_t *wait);
/* Writes which creation such a request is. */
void subset_name(const comm_request_t *request, char *text, size_t capacity);

#endif
