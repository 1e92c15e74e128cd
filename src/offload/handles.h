/* The program's side of services, workers and domains. */
#ifndef OFFLOAD_HANDLES_H
#define OFFLOAD_HANDLES_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "offload/error.h"
#include "offload/wire.h"

struct comm_offload_service {
    comm_context_t *context;
    comm_group_t *group;
    int private_socket;    /* the socket to a private service, or -1 */
    pthread_mutex_t mutex; /* over `workers`, and held from a question to its answer */
    comm_offload_worker_t *workers;
};

/* One task in a worker's queue. */
typedef struct {
    _Atomic bool busy; /* cleared by the answer's filter, with release, once it has read all the rest */
    comm_offload_worker_t *worker;
    comm_request_t *send; /* completed when the slot is next used */
    void *reply;
    question_t question;
    answer_t answer;
} slot_t;

struct comm_offload_worker {
    comm_offload_service_t *service;
    comm_offload_worker_t *next;
    comm_offload_worker_info_t info;
    comm_group_t *group;
    comm_offload_domain_t *domain;
    _Atomic bool destroying;
    pthread_mutex_t mutex; /* keeps questions in the order of their answers' receives */
    size_t turn;           /* the slot for the next task */
    slot_t slots[];
};

struct comm_offload_domain {
    comm_offload_worker_t *worker;
    comm_group_t *joined; /* the workers and their owners, so that every key works in every worker */
    int size;
    size_t count;
    comm_buffer_t buffers[COMM_OFFLOAD_MAX_BUFFERS];
    comm_region_t *regions[COMM_OFFLOAD_MAX_BUFFERS];
};

comm_status_t find_offloadd(char path[PATH_MAX]);

/* Joins the one process that listens at `address`. */
comm_status_t service_connect(comm_context_t *context, const char *address, comm_group_t **group);
/* Sends `size` bytes of `command`, and waits. The answer's body has `*length` bytes. */
comm_status_t service_ask(comm_offload_service_t *service, command_t *command, size_t size, answer_t *answer,
                          size_t *length);

/* Returns once the service has reaped it, or is lost itself. */
void worker_stop(comm_offload_worker_t *worker, command_kind_t how);

/* comm_offload_submit, for checked arguments. */
comm_status_t queue_submit(comm_offload_worker_t *worker, const char *plugin, uint32_t operation, const void *arguments,
                           size_t length, void *reply, size_t capacity, comm_request_t **request);
/* Waits for room, and submits. */
comm_status_t queue_control(comm_offload_worker_t *worker, control_t control, const void *arguments, size_t length,
                            void *reply, size_t capacity, comm_request_t **request);
bool queue_is_empty(const comm_offload_worker_t *worker);
/* Completes the queue's requests, after the worker's group has been freed. */
void queue_release(comm_offload_worker_t *worker);

/* Not collective. The worker must have left the domain, or ended. */
void domain_free(comm_offload_domain_t *domain);

#endif
