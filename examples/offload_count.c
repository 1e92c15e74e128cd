/* Workers count the letter a in every rank's text, with the plugin in offload_plugin.c.  commrun -n 2 offload_count */
#include <comm/offload.h>

#include "check.h"

int main(void)
{
    comm_context_t *context;
    check(comm_init(NULL, &context));
    comm_group_t *world = comm_world(context);

    char text[] = "abracadabra";
    const comm_offload_params_t params = {.plugins = (const char *[]){"count:1", NULL}};
    comm_offload_service_t *service;
    comm_offload_worker_t *worker;
    comm_offload_domain_t *domain;
    check(comm_offload_service_open(context, NULL, PLUGIN_FOLDER, &service));
    check(comm_offload_worker_create(service, &params, &worker));
    check(comm_offload_domain_create(world, worker, 1, &(comm_buffer_t){text, sizeof text}, &domain));

    comm_offload_span_t span;
    comm_request_t *request;
    uint64_t count;
    check(comm_offload_locate(domain, text, sizeof text, &span));
    check(comm_offload_submit(worker, "count", 'a', &span, sizeof span, &count, sizeof count, &request));
    check(comm_wait(&request, NULL));

    require(count == 5 * (uint64_t)comm_size(world), "the count is wrong");
    if (comm_rank(world) == 0)
        printf("offload_count: %d times the letter a\n", (int)count);

    check(comm_offload_domain_destroy(domain));
    comm_offload_service_close(service);
    check(comm_finalize(context));
    return 0;
}
