/*
 * The engine: all protocol state of one context, as one member for each module, and the wiring between them. It has
 * no thread, lock or clock of its own, and reaches the outside only through the transport interfaces.
 */
#ifndef PROTO_ENGINE_H
#define PROTO_ENGINE_H

#include "proto/ft/notice.h"
#include "proto/memory/heap.h"
#include "proto/rma/state.h"
#include "proto/shm/shm.h"
#include "proto/tag/message.h"

typedef struct {
    settings_t settings;
    bootstrap_t *bootstrap; /* both outlive the engine */
    host_t *host;
    nanos_t (*clock)(void *arg);
    void *clock_arg;
    uint64_t random[3]; /* the job's id if this is rank 0, our secret, and the seed of loop_random */
    size_t ring_size;   /* of each shared-memory ring; 0 to choose by the ranks on the node */
} engine_params_t;

struct engine {
    unsigned polls;
    loop_t loop;
    shm_iface_t shm;
    iface_t *network; /* NULL until a device is added */
    groups_t groups;
    tags_t tags;
    requests_t requests;
    peers_t peers;
    env_t env;
    heap_t heap;
    notices_t notices;
    list_t upcalls; /* see am/upcall.h */
    rma_t rma;

    struct coll *coll;                 /* the layers above keep their state here */
    void (*on_tick)(engine_t *engine); /* theirs too, and may be NULL: it ends each liveness tick */
};

/* Start-up: init, engine_add_device for each, our address to the bootstrap's exchange, then start.
 * Destroy follows a successful init, whatever came between. */
comm_status_t engine_init(engine_t *engine, const engine_params_t *params);
/* At any time. The device is the engine's from here on, even on failure. */
comm_status_t engine_add_device(engine_t *engine, device_t *device);
comm_status_t engine_start(engine_t *engine);
/* Starts finalize: frees every group and region, and enters the barrier of peer/leave.h. */
void engine_leave(engine_t *engine);
void engine_destroy(engine_t *engine);
/* Makes room in our shared memory for peers of other jobs. Failure sets the thread's error line. */
comm_status_t engine_prepare_join(engine_t *engine);

/* One bounded round of work; nonzero if anything happened, alarms aside. It looks at those only now and then. */
unsigned engine_progress(engine_t *engine);
/* Whether progress could advance anything that the program has started, or that peers may ask of its regions. */
bool engine_is_busy(const engine_t *engine);
/* Asks peers to ring our doorbell and arms the devices. False, and disarmed, if there was work after all. */
bool engine_arm(engine_t *engine);
void engine_disarm(engine_t *engine);
/* Whether it is still armed: nobody has rung since, and it was not disarmed. */
bool engine_is_armed(const engine_t *engine);

static inline engine_t *request_engine(const comm_request_t *request)
{
    return CONTAINER_OF(request->requests, engine_t, requests);
}

#endif
