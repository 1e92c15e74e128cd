/*
 * Making a domain. The workers become a job of their own, and their owners relay its start-up allgathers. The
 * owners then join that job, which lets every worker use every member's keys.
 */
#include <stdlib.h>

#include "offload/handles.h"

/* If any member has failed, gives all the status and error line of the lowest such rank. */
static comm_status_t agree_on_status(comm_group_t *group, comm_status_t own)
{
    const int size = comm_size(group), mine = own == COMM_OK ? size : comm_rank(group);
    struct {
        int32_t status;
        char line[WIRE_LINE_MAX];
    } failure = {.status = own};
    int first;

    snprintf(failure.line, sizeof failure.line, "%s", comm_last_error());
    comm_status_t status = comm_allreduce(group, &mine, &first, 1, COMM_INT32, COMM_MIN);
    if (status != COMM_OK || first == size)
        return status;
    status = comm_bcast(group, &failure, sizeof failure, first);
    return status == COMM_OK ? offload_fail((comm_status_t)failure.status, "at rank %d of the domain's group: %s",
                                            first, failure.line)
                             : status;
}

/* Sets range[0] to the least of the members' values, and range[1] to the greatest. */
static comm_status_t find_range(comm_group_t *group, int64_t value, int64_t range[2])
{
    const comm_status_t status = comm_allreduce(group, (int64_t[]){value, -value}, range, 2, COMM_INT64, COMM_MIN);

    range[1] = -range[1];
    return status;
}

/* Relays the worker's allgathers until no worker asks for more. One that stops early makes the others' allgathers fail.
 */
static void relay_allgathers(comm_group_t *group, comm_offload_worker_t *worker, bool asking)
{
    const size_t size = (size_t)comm_size(group);

    for (bool others = true; asking || others;) {
        comm_info_t part = {0};
        int64_t range[2] = {0};

        const bool came = asking && comm_probe(worker->group, WIRE_SERVER, TAG_GATHER, -1, &part) == COMM_OK;
        const size_t length = came ? part.length : 0;
        char *all = length ? calloc(size, length) : NULL;
        char *mine = all ? all + (size_t)comm_rank(group) * length : NULL;
        const bool taken =
            came && comm_recv(worker->group, WIRE_SERVER, TAG_GATHER, mine, all ? length : 0, NULL) == COMM_OK;

        asking = length > 0;
        others = find_range(group, taken || !asking ? (int64_t)length : INT64_MAX, range) == COMM_OK && range[1] > 0;
        const bool gathered = others && range[0] == range[1] && range[1] != INT64_MAX &&
                              comm_allgather(group, mine, all, length) == COMM_OK;
        if (asking)
            comm_send(worker->group, WIRE_SERVER, TAG_GATHER, all, gathered ? size * length : 0);
        free(all);
    }
}

static comm_status_t gather_workers(comm_group_t *group, comm_offload_worker_t *worker, char address[WIRE_ADDRESS_MAX])
{
    const position_t position = {comm_rank(group), comm_size(group)};
    comm_request_t *request = NULL;
    const comm_status_t status =
        queue_control(worker, CONTROL_GATHER, &position, sizeof position, address, WIRE_ADDRESS_MAX - 1, &request);

    relay_allgathers(group, worker, status == COMM_OK);
    return status == COMM_OK ? comm_wait(&request, NULL) : status;
}

static comm_status_t leave(comm_offload_worker_t *worker)
{
    comm_request_t *request;
    comm_status_t status = queue_control(worker, CONTROL_LEAVE, NULL, 0, NULL, 0, &request);

    if (status == COMM_OK)
        status = comm_wait(&request, NULL);
    if (status != COMM_OK)
        worker_stop(worker, COMMAND_KILL); /* it may be merely silent, with the buffers still mapped */
    return status;
}

static comm_status_t join_workers(comm_group_t *group, comm_offload_domain_t *domain, const char *address)
{
    comm_offload_worker_t *worker = domain->worker;
    shared_t shared[COMM_OFFLOAD_MAX_BUFFERS];
    char cause[WIRE_LINE_MAX];
    comm_request_t *request = NULL;

    for (size_t i = 0; i < domain->count; i++)
        shared[i] = (shared_t){comm_region_key(domain->regions[i]), domain->buffers[i].length};
    const comm_status_t asked =
        queue_control(worker, CONTROL_ACCEPT, shared, domain->count * sizeof *shared, NULL, 0, &request);
    comm_status_t status = agree_on_status(group, asked);
    if (status == COMM_OK)
        status = comm_connect(group, address, WIRE_TIMEOUT_MS, &domain->joined);
    if (status == COMM_PENDING)
        status = offload_fail(COMM_ERR_TIMEOUT, "the workers did not accept in %d s", WIRE_TIMEOUT_MS / 1000);
    snprintf(cause, sizeof cause, "%s", comm_last_error());
    if (asked == COMM_OK)
        comm_send(worker->group, WIRE_SERVER, TAG_CONNECTED, &(uint8_t){status == COMM_OK}, 1);
    else
        leave(worker); /* or the other workers would wait for it */
    const comm_status_t accepted = comm_wait(&request, NULL);
    if (status != COMM_OK && accepted != COMM_ERR_PEER_FAILED)
        return offload_fail(status, "joining the workers: %s", cause);
    return accepted;
}

static comm_status_t expose(comm_offload_worker_t *worker, size_t count, const comm_buffer_t *buffers,
                            comm_offload_domain_t **made)
{
    comm_status_t status = COMM_OK;

    if (worker->domain)
        return offload_fail(COMM_ERR_LIMIT, "the worker is in a domain already");
    if (count > COMM_OFFLOAD_MAX_BUFFERS)
        return offload_fail(COMM_ERR_LIMIT, "a member shares at most %d buffers, not %zu", COMM_OFFLOAD_MAX_BUFFERS,
                            count);
    comm_offload_domain_t *domain = calloc(1, sizeof *domain);
    if (!domain)
        return offload_no_memory();
    *made = worker->domain = domain;
    domain->worker = worker;
    for (size_t i = 0; i < count && status == COMM_OK; i++) {
        domain->buffers[i] = buffers[i];
        status = comm_region_register(worker->service->context, buffers[i].base, buffers[i].length,
                                      COMM_ACCESS_READ | COMM_ACCESS_WRITE, &domain->regions[i]);
        domain->count += status == COMM_OK;
    }
    return status;
}

void domain_free(comm_offload_domain_t *domain)
{
    for (size_t i = 0; i < domain->count; i++)
        comm_region_deregister(domain->regions[i]);
    if (domain->joined)
        comm_group_free(domain->joined);
    domain->worker->domain = NULL;
    free(domain);
}

static comm_status_t assemble(comm_group_t *group, comm_offload_domain_t *domain)
{
    char address[WIRE_ADDRESS_MAX] = "", cause[WIRE_LINE_MAX];
    comm_status_t status = agree_on_status(group, gather_workers(group, domain->worker, address));

    if (status == COMM_OK)
        status = agree_on_status(group, join_workers(group, domain, address));
    if (status == COMM_OK)
        return status;
    snprintf(cause, sizeof cause, "%s", comm_last_error());
    leave(domain->worker);
    return offload_fail(status, "%s", cause);
}

comm_status_t comm_offload_domain_create(comm_group_t *group, comm_offload_worker_t *worker, size_t count,
                                         const comm_buffer_t *buffers, comm_offload_domain_t **domain)
{
    comm_offload_domain_t *made = NULL;
    int64_t counts[2] = {0};

    if (!group)
        return offload_null(__func__);
    comm_status_t status = worker && domain && (buffers || !count)
                               ? expose(worker, count, buffers, &made)
                               : offload_fail(COMM_ERR_INVALID, "an argument is NULL");
    status = agree_on_status(group, status);
    if (!made || !domain)
        return offload_explain(status, __func__);
    made->size = comm_size(group);
    if (status == COMM_OK)
        status = find_range(group, (int64_t)count, counts);
    if (status == COMM_OK && counts[0] != counts[1])
        status = offload_fail(COMM_ERR_MISMATCH, "one member brings %d buffers and another %d", (int)counts[0],
                              (int)counts[1]);
    if (status == COMM_OK)
        status = assemble(group, made);
    if (status == COMM_OK)
        *domain = made;
    else
        domain_free(made);
    return offload_explain(status, __func__);
}

comm_status_t comm_offload_domain_destroy(comm_offload_domain_t *domain)
{
    if (!domain)
        return offload_null(__func__);
    const comm_status_t status = offload_explain(leave(domain->worker), __func__);
    domain_free(domain);
    return status;
}

comm_status_t comm_offload_locate(const comm_offload_domain_t *domain, const void *data, size_t length,
                                  comm_offload_span_t *span)
{
    if (!domain || !span)
        return offload_null(__func__);
    for (size_t i = 0; i < domain->count; i++) {
        const uintptr_t offset = length ? (uintptr_t)data - (uintptr_t)domain->buffers[i].base : 0;
        if (wire_fits(offset, length, domain->buffers[i].length)) {
            *span = (comm_offload_span_t){i, offset, length};
            return COMM_OK;
        }
    }
    return offload_fail(COMM_ERR_ACCESS, "the %zu bytes at %p are not within one of the domain's buffers", length,
                        data);
}
