#include "mpi/request/plain.h"

#include <stdlib.h>

request_t *plain_unused;
static request_t *shared_unused; /* under the layer's lock */

const request_class_t plain_send_class = {.name = "MPI_Isend", .cancel = request_cancel_parts, .releasable = true};
const request_class_t plain_receive_class = {
    .name = "MPI_Irecv", .cancel = request_cancel_parts, .receives = true, .releasable = true};

static void destroy(object_t *object)
{
    free(object);
}

request_t *request_pool_get(void)
{
    request_t **unused = layer_threaded ? &shared_unused : &plain_unused;

    layer_lock();
    request_t *request = *unused;
    if (request)
        *unused = request->next_unused;
    layer_unlock();
    return request ? request : object_create(KIND_REQUEST, sizeof *request, destroy);
}

void request_pool_put(request_t *request)
{
    request_t **unused = layer_threaded ? &shared_unused : &plain_unused;

    request->phase = REQUEST_UNUSED;
    atomic_store_explicit(&request->object.references, 1, memory_order_relaxed);
    layer_lock();
    request->next_unused = *unused;
    *unused = request;
    layer_unlock();
}
