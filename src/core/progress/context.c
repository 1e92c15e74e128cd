#include "core/progress/context.h"

#include "core/progress/sleep.h"

comm_status_t context_refuse(const comm_context_t *context, const char *call)
{
    return error_set(COMM_ERR_INVALID, "%s: the context %s", call,
                     context->state == CONTEXT_INHERITED ? "was inherited through fork; a child needs its own"
                                                         : "has been finalized, which ended all its handles");
}

/* More than one, since the scheduler may ignore a yield. */
enum {
    YIELDS_OWED = 64
};

comm_status_t context_enter_slowly(comm_context_t *context, const char *call)
{
    if (context->state != CONTEXT_OPEN)
        return context_refuse(context, call);
    lock_acquire(&context->lock);
    if (lock_consider_bias(&context->lock))
        context->yields_owed = YIELDS_OWED;
    context_count_call(context);
    /* This call may change what a sleeper waits for. Sleepers revoke the bias, so the first call after always gets
     * here. For an event loop alone the engine stays armed: otherwise each arm would set the timer of sleep_arm again.
     */
    if (UNLIKELY(atomic_load(&context->leader) == LEADER_ASLEEP)) {
        engine_disarm(&context->engine);
        sleep_wake_leader(context);
    }
    service_on_return(context);
    sleep_wake_event_loop(context);
    return COMM_OK;
}

void context_do_chores(comm_context_t *context)
{
    list_t due;

    /* Chores that become due meanwhile wait for the next poll, so that this one ends. */
    list_move(&due, &context->engine.loop.chores);
    while (!list_empty(&due)) {
        chore_t *chore = CONTAINER_OF(due.next, chore_t, link);

        list_remove(&chore->link);
        context_leave(context);
        chore->run(chore);
        context_enter(context, "");
        chore->end(chore);
    }
    context_progress(context);
}

comm_status_t context_add_device(comm_context_t *context, device_t *device)
{
    const comm_status_t status = engine_add_device(&context->engine, device);

    if (status != COMM_OK)
        return status;
    context->devices[context->device_count++] = device;
    return sleep_watch(context, device->fd);
}

static int local_rank(bootstrap_t *bootstrap)
{
    const uint64_t node = bootstrap->ops->node_of(bootstrap, bootstrap->rank);
    int before = 0;

    for (int rank = 0; rank < bootstrap->rank; rank++)
        before += bootstrap->ops->node_of(bootstrap, rank) == node;
    return before;
}

comm_status_t context_open_devices(comm_context_t *context, int size, int local_size, const net_hosts_t *others)
{
    const engine_t *engine = &context->engine;
    device_t *devices[LIMIT_LANES];
    size_t count = 0;
    comm_status_t status = devices_open(&engine->env.settings, &engine->env.log, size, local_size,
                                        local_rank(engine->env.bootstrap), others, devices, &count);

    for (size_t i = 0; i < count; i++) {
        if (status == COMM_OK && context->device_count < LIMIT_LANES)
            status = context_add_device(context, devices[i]);
        else
            devices[i]->ops->destroy(devices[i]);
    }
    return status;
}
