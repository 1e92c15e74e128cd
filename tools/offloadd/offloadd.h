/* comm-offloadd is the service and, started again by it with --worker, each of its workers. */
#ifndef OFFLOADD_OFFLOADD_H
#define OFFLOADD_OFFLOADD_H

#include <comm/offload_plugin.h>
#include <inttypes.h>

#include "offload/error.h"
#include "offload/wire.h"

enum {
    MAX_ALLOWED = 64
};

typedef struct {
    const char *listen, *plugins; /* either may be NULL */
    size_t max_workers;
    const char *allowed[MAX_ALLOWED]; /* starts of the names that clients may put in a worker's environment */
    size_t allowed_count;
    bool private, worker, verbose;
    char **worker_arguments;
} options_t;

extern options_t options;

/* main.c */
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* A context with a service thread, that ignores any launcher. A NULL `allgather` makes a job of one. */
comm_status_t open_context(position_t position, comm_oob_allgather_fn allgather, void *arg, comm_context_t **context);
/* Gives whoever started this process `length` bytes, or the failure. */
void answer_parent(comm_status_t status, const void *body, size_t length);

/* Both return the exit status. */
int service_main(void);
int worker_main(void);

/* setup.c */
void setup_unbind(void);
/* Gives this process, which has no other thread yet, what the command asks for. */
comm_status_t setup_worker(const command_t *command, size_t size);
/* On the service's host, at a port of its own. */
comm_status_t setup_listen(comm_context_t *context, comm_listener_t **listener);

/* plugins.c. A `wish` is NAME or NAME:VERSION. */
comm_status_t plugins_load(const char *wish);
comm_status_t plugins_run(const char *wish, comm_offload_task_t *task);
void plugins_close(void);

/* domain.c */
comm_status_t domain_control(comm_group_t *owner, comm_offload_task_t *task);
/* Fills in what a task knows of the domain, if there is one. */
void domain_describe(comm_offload_task_t *task);

#endif
