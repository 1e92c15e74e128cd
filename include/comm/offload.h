/*
 * Offload: communication work runs in worker processes, on cores set aside for it. A service starts workers, a worker
 * runs its owner's tasks, and a domain joins the workers of many ranks with the buffers that they share.
 * Link with comm::offload, or pkg-config comm-offload. The rules at the top of <comm/comm.h> hold here too.
 *
 * Errors of every call that talks to a service or worker: COMM_ERR_PEER_FAILED, COMM_ERR_PEER_CLOSED,
 * COMM_ERR_UNREACHABLE.
 */
#ifndef COMM_OFFLOAD_H
#define COMM_OFFLOAD_H

#include <comm/comm.h>

COMM_BEGIN_DECLS

typedef struct comm_offload_service comm_offload_service_t;
typedef struct comm_offload_worker comm_offload_worker_t;
typedef struct comm_offload_domain comm_offload_domain_t;

enum {
    COMM_OFFLOAD_MAX_MESSAGE = 8192, /* bytes in a task's arguments or reply; more goes in a domain's buffers */
    COMM_OFFLOAD_MAX_DEPTH = 4096,
    COMM_OFFLOAD_MAX_BUFFERS = 64, /* of one member of a domain */
    COMM_OFFLOAD_MAX_PIECES = 200  /* in one scatter */
};

/* ---- Services ---- */

/* Reaches the service at `address`, as comm-offloadd printed it. If that is NULL, starts a private one, whose own
 * plugins are in `plugin_folder` if that is not NULL. The strings are not kept.
 * Errors: those of comm_connect, COMM_ERR_TIMEOUT, COMM_ERR_CONFIG, COMM_ERR_IO (comm-offloadd cannot be run). */
comm_status_t comm_offload_service_open(comm_context_t *context, const char *address, const char *plugin_folder,
                                        comm_offload_service_t **service);

/* Destroys the workers made through this handle, and ends a private service. Call it before comm_finalize.
 * NULL is ignored. */
void comm_offload_service_close(comm_offload_service_t *service);

/* Fills up to `capacity` entries with the ids of the service's workers that have `group_id`, or any if that is 0,
 * whoever owns them, and sets `count` to their number. */
comm_status_t comm_offload_service_workers(comm_offload_service_t *service, uint64_t group_id, size_t capacity,
                                           uint64_t *ids, size_t *count);

/* ---- Workers ---- */

/* Zero is each field's default. Both lists of strings end with NULL. */
typedef struct {
    uint64_t id;       /* unique in its service, which by default chooses one */
    uint64_t group_id; /* a label, for comm_offload_service_workers and for plugins */
    size_t cpu_count;  /* by default it runs on all of the service's CPUs */
    const int *cpus;
    const char *const *environment; /* NAME=VALUE, on top of the service's */
    size_t queue_depth;             /* tasks that may be unfinished at once; by default 64 */
    const char *const *plugins;     /* NAME, or NAME:VERSION to insist on one; by default "collectives" and "remote" */
    uint64_t reserved[8];
} comm_offload_params_t;

typedef struct {
    uint64_t id, group_id;
    int64_t pid; /* on the service's host */
    size_t queue_depth;
    uint64_t reserved[8];
} comm_offload_worker_info_t;

/* `params` may be NULL, and is not kept. The worker ends when this process does, at the latest.
 * Errors: COMM_ERR_LIMIT (the service is full, or `params` too long), COMM_ERR_INVALID (the id is taken),
 * COMM_ERR_CONFIG (CPUs or settings that cannot be had), COMM_ERR_ACCESS (a variable that the service does not allow),
 * COMM_ERR_UNSUPPORTED (a missing or incompatible plugin), COMM_ERR_TIMEOUT, and any from a plugin's `open`. */
comm_status_t comm_offload_worker_create(comm_offload_service_t *service, const comm_offload_params_t *params,
                                         comm_offload_worker_t **worker);

/* Local. Returns once the worker's process is gone. Unfinished tasks end with COMM_ERR_CANCELED. A domain that it is
 * still in is freed, and the other members find it failed. NULL is ignored. */
void comm_offload_worker_destroy(comm_offload_worker_t *worker);

comm_status_t comm_offload_worker_query(const comm_offload_worker_t *worker, comm_offload_worker_info_t *info);

/* ---- Tasks. A worker runs them one at a time, in the order given. ---- */

/* Has `plugin`, a NAME or NAME:VERSION, run `operation`. `arguments` are copied; `reply` is the library's until the
 * request has ended. Its info has the operation as the tag, and the reply's length. It cannot be canceled.
 * Fails at once with COMM_ERR_LIMIT if the queue is full or a length is above COMM_OFFLOAD_MAX_MESSAGE.
 * The request's errors: the plugin's own, and COMM_ERR_UNSUPPORTED if the worker does not have it. */
comm_status_t comm_offload_submit(comm_offload_worker_t *worker, const char *plugin, uint32_t operation,
                                  const void *arguments, size_t length, void *reply, size_t capacity,
                                  comm_request_t **request);

/* ---- Domains ---- */

/* Collective over `group`, and succeeds at every member or none. Each brings a worker, made on the same context, and
 * the same number of buffers, which must last until the domain is destroyed. A worker on its owner's host maps those
 * from comm_alloc. It copies any others, and needs its owner to be running for that.
 * Errors: those of collectives, and COMM_ERR_LIMIT for too many buffers or a worker that is in a domain already. */
comm_status_t comm_offload_domain_create(comm_group_t *group, comm_offload_worker_t *worker, size_t count,
                                         const comm_buffer_t *buffers, comm_offload_domain_t **domain);

/* Collective over the members that are left, and runs after the worker's earlier tasks. Frees `domain` whatever it
 * returns; no worker touches its buffers afterwards. */
comm_status_t comm_offload_domain_destroy(comm_offload_domain_t *domain);

/* Bytes in one of this member's buffers, in a form that its worker understands. */
typedef struct {
    uint64_t buffer, offset, length;
} comm_offload_span_t;

/* For the arguments of a plugin of one's own. Errors: COMM_ERR_ACCESS unless all the bytes are in one buffer. */
comm_status_t comm_offload_locate(const comm_offload_domain_t *domain, const void *data, size_t length,
                                  comm_offload_span_t *span);

/*
 * The calls below are tasks, with the errors of comm_offload_submit and comm_offload_locate: `in`, `out` and `data` lie
 * in this member's buffers, and are the worker's until the request has ended. If that was because the worker fell
 * silent, they are its until the domain or the worker is destroyed.
 */

/* ---- The plugin "collectives": as in <comm/collective.h>, among the domain's workers. No comm_op_create. ---- */

comm_status_t comm_offload_allreduce(comm_offload_domain_t *domain, const void *in, void *out, size_t count,
                                     comm_type_t type, comm_op_t op, comm_request_t **request);
comm_status_t comm_offload_alltoall(comm_offload_domain_t *domain, const void *in, void *out, size_t length,
                                    comm_request_t **request);

/* ---- The plugin "remote": writing to any member's buffers. Out of bounds is the request's COMM_ERR_ACCESS. ---- */

/* The start of a buffer that serves as a queue: aligned to 8 bytes, and zero when empty. Records fill the rest, with no
 * gaps. If a load of `written` and a later one of `reserved` are equal, that many bytes are in place. */
typedef struct {
    uint64_t reserved, written;
} comm_offload_queue_t;

/* Adds a record to that member's queue, atomically among all members. `offset`, which may be NULL, gets its place after
 * the header. The request's errors: COMM_ERR_LIMIT if the record does not fit, which changes nothing. */
comm_status_t comm_offload_append(comm_offload_domain_t *domain, const void *data, size_t length, int member,
                                  size_t buffer, uint64_t *offset, comm_request_t **request);

typedef struct {
    const void *data;
    size_t length;
    int member; /* these three say where it goes */
    size_t buffer, offset;
} comm_offload_piece_t;

/* Writes all the pieces, in any order, or none if one is out of bounds. The array is copied. */
comm_status_t comm_offload_scatter(comm_offload_domain_t *domain, size_t count, const comm_offload_piece_t *pieces,
                                   comm_request_t **request);

/* Ends once this member's earlier appends and scatters are in place, with their first error since the last flush. */
comm_status_t comm_offload_flush(comm_offload_domain_t *domain, comm_request_t **request);

COMM_END_DECLS

#endif
