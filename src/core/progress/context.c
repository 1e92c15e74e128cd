#include "core/progress/context.h"

#include "core/progress/sleep.h"

comm_status_t context_add_device(comm_context_t *context, device_t *device)
{
    const comm_status_t status = links_add(&context->engine, device);

    if (status != COMM_OK)
        return status;
    context->devices[context->device_count++] = device;
    return sleep_watch(context, device->fd);
}

comm_status_t context_open_devices(comm_context_t *context, int size, int local_size)
{
    const engine_t *engine = &context->engine;
    device_t *devices[LIMIT_LANES];
    size_t count = 0;
    comm_status_t status = devices_open(&engine->settings, &engine->log, size, local_size, devices, &count);

    for (size_t i = 0; i < count; i++) {
        if (status == COMM_OK && context->device_count < LIMIT_LANES)
            status = context_add_device(context, devices[i]);
        else
            devices[i]->ops->destroy(devices[i]);
    }
    return status;
}
