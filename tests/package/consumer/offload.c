/* A user's program that has workers sum its ranks, valid as C and as C++. */
#include <comm/offload.h>
#include <stdio.h>

int main(void)
{
    comm_context_t *context;
    comm_offload_service_t *service;
    comm_offload_worker_t *worker;
    comm_offload_domain_t *domain;
    comm_request_t *request;
    int sum = 21;
    const comm_buffer_t buffer = {&sum, sizeof sum};

    if (comm_init(NULL, &context) || comm_offload_service_open(context, NULL, NULL, &service) ||
        comm_offload_worker_create(service, NULL, &worker) ||
        comm_offload_domain_create(comm_world(context), worker, 1, &buffer, &domain) ||
        comm_offload_allreduce(domain, &sum, &sum, 1, COMM_INT32, COMM_SUM, &request) || comm_wait(&request, NULL) ||
        comm_offload_domain_destroy(domain)) {
        fprintf(stderr, "%s\n", comm_last_error());
        return 1;
    }
    comm_offload_service_close(service);
    return comm_finalize(context) == COMM_OK && sum == 42 ? 0 : 1;
}
