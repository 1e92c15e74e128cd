/* The service's worker processes, and the clients that own them. */
#ifndef OFFLOADD_CHILDREN_H
#define OFFLOADD_CHILDREN_H

#include <poll.h>

#include "offloadd.h"

typedef struct client {
    struct client *next;
    comm_group_t *group;
    comm_request_t *receive; /* stays posted, since its failure is how we learn that the client has gone */
    comm_request_t *send;
    bool owed;   /* it awaits an answer */
    bool broken; /* it could not be answered */
    command_t command;
    answer_t answer;
} client_t;

/* Sends the answer, whose body has `length` bytes, or the thread's error line. */
void client_answer(client_t *client, comm_status_t status, size_t length);

/* Carries out the client's order of `size` bytes. The answer may come later, from children_tend. */
void children_obey(client_t *client, size_t size);
/* Kills the workers of a client that has gone. */
void children_disown(const client_t *client);
/* Hears from workers that are starting, kills those that are late, and reaps. */
void children_tend(void);
/* Adds up to WIRE_WORKERS_MAX entries for children_tend's sake, and returns their number. Sets the timeout. */
size_t children_watch(struct pollfd *fds, int *timeout_ms);
/* Once all have been disowned. */
void children_reap_all(void);

#endif
