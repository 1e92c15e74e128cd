/* A worker's side of a domain: a second context, whose job is the domain's workers. */
#include <stdlib.h>

#include "offloadd.h"

static struct {
    comm_context_t *context; /* NULL outside a domain */
    comm_listener_t *listener;
    size_t count;
    comm_offload_buffer_t *buffers;
} domain;

typedef struct {
    comm_group_t *owner;
    size_t size;
} relay_t;

static int gather_through_owner(const void *mine, void *all, size_t length, void *arg)
{
    const relay_t *relay = arg;
    comm_info_t info;

    if (!length)
        return 0;
    return comm_send(relay->owner, WIRE_CLIENT, TAG_GATHER, mine, length) != COMM_OK ||
           comm_recv(relay->owner, WIRE_CLIENT, TAG_GATHER, all, relay->size * length, &info) != COMM_OK ||
           info.length != relay->size * length;
}

static comm_status_t gather(comm_group_t *owner, comm_offload_task_t *task)
{
    const position_t *position = task->arguments;
    comm_status_t status;

    if (task->length != sizeof *position || domain.context)
        status = offload_fail(COMM_ERR_INVALID, "the task is malformed, or the worker is in a domain already");
    else
        status =
            open_context(*position, gather_through_owner, &(relay_t){owner, (size_t)position->size}, &domain.context);
    comm_send(owner, WIRE_CLIENT, TAG_GATHER, NULL, 0);
    if (status == COMM_OK && position->rank == 0)
        status = setup_listen(domain.context, &domain.listener);
    if (status == COMM_OK && position->rank == 0)
        task->reply_length =
            (size_t)snprintf(task->reply, WIRE_ADDRESS_MAX, "%s", comm_listener_address(domain.listener));
    return status;
}

static comm_status_t share_buffers(comm_group_t *workers, const shared_t *mine, size_t count)
{
    const size_t total = (size_t)comm_size(workers) * count, first = (size_t)comm_rank(workers) * count;
    shared_t *all = calloc(total + 1, sizeof *all);

    domain.buffers = calloc(total + 1, sizeof *domain.buffers);
    comm_status_t status =
        all && domain.buffers ? comm_allgather(workers, mine, all, count * sizeof *mine) : offload_no_memory();
    for (size_t i = 0; i < total && status == COMM_OK; i++) {
        comm_offload_buffer_t *buffer = &domain.buffers[i];
        *buffer = (comm_offload_buffer_t){.key = all[i].key, .length = all[i].length};
        if (i >= first && i < first + count)
            status = comm_region_map(domain.context, &buffer->key, COMM_ACCESS_READ | COMM_ACCESS_WRITE,
                                     &buffer->pointer, &buffer->length);
        if (status == COMM_ERR_UNSUPPORTED)
            status = COMM_OK;
    }
    free(all);
    if (status == COMM_OK)
        domain.count = count;
    else
        comm_group_revoke(workers);
    return status;
}

/* Whichever side fails first ends the other's wait: we by closing the listener, the owners by saying so. */
static comm_status_t accept_owners(comm_group_t *owner, const comm_offload_task_t *task)
{
    enum {
        ACCEPT,
        WORD
    };
    comm_request_t *requests[2] = {0};
    comm_group_t *joined; /* kept until comm_finalize, for the sake of the owners' keys */
    uint8_t connected = 0;
    size_t first;

    if (!domain.context || domain.buffers)
        return offload_fail(COMM_ERR_INVALID, "the worker is not about to join a domain");
    comm_group_t *workers = comm_world(domain.context);
    comm_status_t status = comm_irecv(owner, WIRE_CLIENT, TAG_CONNECTED, &connected, 1, &requests[WORD]);
    if (status == COMM_OK)
        status = comm_iaccept(workers, domain.listener, &joined, &requests[ACCEPT]);
    if (status == COMM_OK)
        status = comm_wait_any(2, requests, -1, &first, NULL);
    if (requests[ACCEPT] && !connected)
        comm_cancel(requests[ACCEPT]);
    if (requests[ACCEPT])
        status = comm_wait(&requests[ACCEPT], NULL);
    comm_listener_close(domain.listener);
    domain.listener = NULL;
    if (status == COMM_OK)
        status = share_buffers(workers, task->arguments, task->length / sizeof(shared_t));
    else
        comm_group_revoke(workers);
    comm_wait(&requests[WORD], NULL);
    return status;
}

comm_status_t domain_control(comm_group_t *owner, comm_offload_task_t *task)
{
    switch (task->operation) {
    case CONTROL_GATHER:
        return gather(owner, task);
    case CONTROL_ACCEPT:
        return accept_owners(owner, task);
    case CONTROL_LEAVE:
        if (domain.context)
            comm_finalize(domain.context);
        free(domain.buffers);
        memset(&domain, 0, sizeof domain);
        return COMM_OK;
    default:
        return offload_fail(COMM_ERR_INVALID, "the task is malformed");
    }
}

void domain_describe(comm_offload_task_t *task)
{
    if (!domain.context)
        return;
    task->context = domain.context;
    task->workers = comm_world(domain.context);
    task->buffer_count = domain.count;
    task->buffers = domain.buffers;
}
