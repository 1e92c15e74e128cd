#include "proto/channel/channel.h"

#include <stdarg.h>
#include <stdio.h>

/* Streaming stores need whole lines, so where they win, the pieces are put together in the cache first. */
void channel_gather(channel_t *channel, layout_t *data, size_t offset, char *to, size_t length)
{
    _Alignas(CACHE_LINE) char staged[16 * KIB];

    for (size_t at = 0; at < length; at += sizeof staged) {
        const size_t part = MIN(sizeof staged, length - at);
        const bool in_place = part < NT_COPY_FROM || nt_copy_skip(channel->copier);

        layout_read(data, offset + at, in_place ? to + at : staged, part);
        if (!in_place)
            nt_copy(channel->copier, to + at, staged, part);
    }
}

comm_status_t channel_deliver(channel_t *channel, const frame_t *frame, const void *body)
{
    return channel->iface->events->frame(channel, frame, body);
}

void channel_fail(channel_t *channel, comm_status_t status, const char *format, ...)
{
    char reason[ERROR_LINE_MAX];
    va_list args;

    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    channel->iface->events->failed(channel, status, reason);
}

void channel_report_gone(channel_t *channel)
{
    channel->iface->events->failed(channel, COMM_ERR_PEER_FAILED, NULL);
}

void doorbell_ring(const doorbell_t *doorbell)
{
    if (atomic_exchange(&doorbell->flags->asleep, 0))
        doorbell->host->ops->ring(doorbell->host, doorbell->id);
}

nanos_t channel_heartbeat(const env_t *env)
{
    return env->settings.peer_timeout ? MIN(env->settings.peer_timeout / 8, SECOND) : SECOND;
}

nanos_t channel_silence_max(const env_t *env)
{
    const nanos_t timeout = env->settings.peer_timeout;

    /* The second heartbeat allows for the grain of the ticks, and for the answer's way. */
    return timeout ? timeout + MIN(2 * channel_heartbeat(env), NEVER - timeout) : NEVER;
}
