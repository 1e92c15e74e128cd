/*
 * Plugins for offload workers. The plugin NAME is the shared object NAME.so in the service's plugin folder, linked with
 * comm::offload, which defines comm_offload_plugin. Its functions run on the worker's main thread, one at a time, and
 * may block and call libcomm. One that fails leaves the reason in comm_last_error, as comm_set_last_error does.
 */
#ifndef COMM_OFFLOAD_PLUGIN_H
#define COMM_OFFLOAD_PLUGIN_H

#include <comm/offload.h>

COMM_BEGIN_DECLS

#define COMM_OFFLOAD_INTERFACE 1 /* the version of this header; a worker refuses plugins made for another */

typedef struct {
    comm_key_t key; /* for reading and writing, in the task's context */
    size_t length;
    void *pointer; /* NULL unless it is the owner's, and mapped */
} comm_offload_buffer_t;

/* The worker's, and valid until `run` returns. Later versions may add fields at the end. */
typedef struct {
    uint32_t operation;
    const void *arguments; /* from the client, so check them; aligned for any type, as is `reply` */
    size_t length;
    void *reply;
    size_t reply_capacity;
    size_t reply_length; /* for the plugin to set; starts at 0 */

    uint64_t worker_id, group_id;
    comm_context_t *context; /* one in which the keys of the owner's regions work */
    comm_group_t *workers;   /* those of the domain, ranked as their owners; NULL outside one */
    size_t buffer_count;
    const comm_offload_buffer_t *buffers; /* those of member m start at m * buffer_count */
} comm_offload_task_t;

typedef struct {
    uint32_t interface; /* COMM_OFFLOAD_INTERFACE */
    uint32_t version;   /* of the plugin's operations, from 1; raise it when older clients would be misunderstood */
    comm_status_t (*run)(void *state, comm_offload_task_t *task);
    /* These may be NULL. `close` runs when a worker is destroyed with no task or domain left. */
    comm_status_t (*open)(void **state);
    void (*close)(void *state);
} comm_offload_plugin_t;

extern const comm_offload_plugin_t comm_offload_plugin;

/* Gives the address of the owner's bytes if they are mapped, and otherwise of a copy, which is filled if `access` has
 * COMM_ACCESS_READ. Errors: COMM_ERR_ACCESS for a span out of bounds, and those of comm_get. */
comm_status_t comm_offload_borrow(const comm_offload_task_t *task, const comm_offload_span_t *span, unsigned access,
                                  void **pointer);

/* Once for each comm_offload_borrow. A copy is written back whole if `access` has COMM_ACCESS_WRITE, and is freed in
 * any case. Errors: those of comm_put. */
comm_status_t comm_offload_return(const comm_offload_task_t *task, const comm_offload_span_t *span, unsigned access,
                                  void *pointer);

COMM_END_DECLS

#endif
