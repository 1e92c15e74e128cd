/* Each rank's worker sums a vector with the others' while the rank computes.  commrun -n 2 offload_allreduce */
#include <comm/offload.h>

#include "check.h"

enum {
    COUNT = 1 << 18
};

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);
    const int rank = comm_rank(world);
    const int size = comm_size(world);

    /* The worker maps memory from comm_alloc, so nothing is copied to it. */
    comm_buffer_t buffer = {.length = 2 * sizeof(double[COUNT])};
    check(comm_alloc(context, buffer.length, &buffer.base));
    double *mine = buffer.base, *sum = mine + COUNT;
    for (int i = 0; i < COUNT; i++)
        mine[i] = rank + i;

    comm_offload_service_t *service;
    comm_offload_worker_t *worker;
    comm_offload_domain_t *domain;
    check(comm_offload_service_open(context, NULL, NULL, &service));
    check(comm_offload_worker_create(service, NULL, &worker));
    check(comm_offload_domain_create(world, worker, 1, &buffer, &domain));

    comm_request_t *request;
    check(comm_offload_allreduce(domain, mine, sum, COUNT, COMM_DOUBLE, COMM_SUM, &request));
    /* The rank's own work goes here. */
    check(comm_wait(&request, NULL));

    for (int i = 0; i < COUNT; i++)
        require(sum[i] == size * (i + (size - 1) / 2.0), "the sum is wrong");
    if (rank == 0)
        printf("offload_allreduce: %d doubles summed by %d workers\n", COUNT, size);

    check(comm_offload_domain_destroy(domain));
    comm_offload_service_close(service);
    check(comm_finalize(context));
    return 0;
}
