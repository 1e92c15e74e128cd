/* The join handshake between the two ranks 0: it builds, exchanges and checks messages, and decides when to give up. */
#ifndef CORE_JOIN_HANDSHAKE_H
#define CORE_JOIN_HANDSHAKE_H

#include "core/join/message.h"
#include "proto/engine.h"
#include "transport/listener.h"

typedef struct {
    bool accepting;
    listener_t *listener; /* NULL once closed */
    listener_address_t address;
    nanos_t deadline;
    bool canceled;

    engine_t *engine;
    connection_manager_t *manager;
    connection_t *connection;
    bool sent;        /* our message of this round */
    bool retried;     /* an earlier connection was given up */
    nanos_t since;    /* when we began to wait for their message */
    nanos_t patience; /* how long that may take before the other side counts as stalled */
} handshake_t;

/* Turns the gathered entries behind `message` into our side's message, in place. */
void handshake_begin_round(handshake_t *handshake, join_round_t round, join_message_t *message);
/* False until the round has an outcome; then `result` says which, and on success `theirs` is their message, which the
 * caller frees. It wants another call when the connection manager has had work, and at `wake`. */
bool handshake_advance(handshake_t *handshake, join_round_t round, const join_message_t *ours, join_message_t *result,
                       join_message_t **theirs, nanos_t *wake);
void handshake_hang_up(handshake_t *handshake);

#endif
