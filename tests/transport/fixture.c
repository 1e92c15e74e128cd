#include "fixture.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

uint8_t pattern[PATTERN_SIZE];
static end_t *ends[4];
static bool progressing;

static void on_receive(void *arg, device_t *device, const void *header, size_t header_length, const void *data,
                       size_t length)
{
    end_t *end = arg;
    uint32_t fields[2];

    memcpy(fields, header, sizeof fields);
    cr_assert(device == end->device && header_length == DEVICE_HEADER_MAX);
    cr_assert((end->lossy || fields[0] == end->received) && fields[1] == length);
    cr_assert(length == 0 || memcmp(data, pattern + fields[0], length) == 0);
    end->received++;
    if (end->relay) {
        static tracked_t relayed;

        end_send(end->relay, 0, 8, &relayed);
    }
}

static void on_failed(void *arg, endpoint_t *endpoint, bool refused)
{
    end_t *end = arg;

    cr_assert(endpoint->owner == end);
    end->failures++;
    end->refused = refused;
}

static void on_done(device_op_t *op, comm_status_t status)
{
    tracked_t *tracked = CONTAINER_OF(op, tracked_t, op);

    cr_assert(progressing && ++tracked->calls == 1);
    tracked->status = status;
}

device_op_t *track(tracked_t *tracked)
{
    *tracked = (tracked_t){.op = {on_done}, .status = COMM_PENDING};
    return &tracked->op;
}

static end_t **slot_of(const end_t *end)
{
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i] == end)
            return &ends[i];
    abort();
}

void end_open(end_t *end)
{
    static const device_events_t events = {on_receive, on_failed};
    const log_t log = {LOG_WARN, 0};

    for (size_t i = pattern[1] ? sizeof pattern : 0; i < sizeof pattern; i++)
        pattern[i] = (uint8_t)(i + i / 251);
    *end = (end_t){0};
    cr_assert(device_open("lo", &log, &end->device) == COMM_OK, "%s", comm_last_error());
    end->device->events = &events;
    end->device->arg = end;
    *slot_of(NULL) = end;
}

void end_close(end_t *end)
{
    if (!end->device)
        return;
    progressing = true;
    end->device->ops->destroy(end->device);
    progressing = false;
    end->device = NULL;
    *slot_of(end) = NULL;
}

endpoint_t *end_connect(end_t *from, const end_t *to)
{
    endpoint_t *endpoint;

    cr_assert(from->device->ops->connect(from->device, to->device->address, to->device->address_length, from,
                                         &endpoint) == COMM_OK);
    return endpoint;
}

void end_send(endpoint_t *endpoint, uint32_t number, size_t length, tracked_t *tracked)
{
    device_op_t *op = track(tracked);

    tracked->header[0] = number;
    tracked->header[1] = (uint32_t)length;
    tracked->status =
        endpoint->device->ops->send(endpoint, tracked->header, DEVICE_HEADER_MAX, pattern + number, length, op);
}

unsigned end_progress(end_t *end)
{
    progressing = true;
    const unsigned events = end->device->ops->progress(end->device);
    progressing = false;
    return events;
}

void ends_turn(void)
{
    struct pollfd fds[COUNT_OF(ends)];
    unsigned events = 0;
    nfds_t count = 0;

    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (ends[i])
            events += end_progress(ends[i]);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (events || (ends[i] && !ends[i]->device->ops->arm(ends[i]->device)))
            return;
        if (ends[i])
            fds[count++] = (struct pollfd){.fd = ends[i]->device->fd, .events = POLLIN};
    }
    poll(fds, count, -1);
}
