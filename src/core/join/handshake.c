#include "core/join/handshake.h"

#include <stdlib.h>

#include "proto/channel/address.h"

/* A handshake that has not moved for so long has stalled. Until then it outlasts its timeout, and other clients wait.
 */
#define PATIENCE SECOND

static uint64_t shared_host(const join_entry_t *entry)
{
    address_t address;

    if (entry->length < sizeof address)
        return 0;
    memcpy(&address, entry->bytes, sizeof address);
    return address.flags & ADDRESS_SHM ? address.shm.host : 0;
}

/* Ends the round with `status`. Returns true, for the caller to pass on. */
static bool decide(join_message_t *result, int status, const char *text)
{
    *result = (join_message_t){.status = status};
    text_append(result->text, sizeof result->text, "%s", text);
    return true;
}

void handshake_begin_round(handshake_t *handshake, join_round_t round, join_message_t *message)
{
    engine_t *engine = handshake->engine;
    size_t longest = 0;

    handshake->sent = false;
    handshake->since = loop_now(&engine->loop);
    handshake->patience = MAX(handshake->patience, PATIENCE);
    message->id = round == ROUND_MEET ? loop_random(&engine->loop) : 0;
    message->host = shared_host(join_message_entry(message, 0));
    for (uint32_t rank = 0; rank < message->members; rank++) {
        const join_entry_t *entry = join_message_entry(message, rank);
        const bool mismatched = entry->accepting != handshake->accepting;

        if (mismatched || entry->status != COMM_OK) {
            char text[JOIN_TEXT_MAX] = "";

            if (round != ROUND_MEET || rank)
                text_append(text, sizeof text, "rank %u of the %s group: ", rank,
                            handshake->accepting ? "accepting" : "connecting");
            text_append(text, sizeof text, "%.*s", JOIN_TEXT_MAX - 1,
                        mismatched ? "one of it and that group's rank 0 accepts, and the other connects"
                                   : entry->bytes);
            decide(message, mismatched ? COMM_ERR_MISMATCH : entry->status, text);
            return;
        }
        if (shared_host(entry) != message->host)
            message->host = 0;
        longest = MAX(longest, entry->length);
    }
    const size_t stride = MIN(round_up(sizeof(join_entry_t) + longest, sizeof(uint64_t)), message->stride);
    for (size_t rank = 1; rank < message->members; rank++)
        memmove((char *)(message + 1) + rank * stride, join_message_entry(message, rank), stride);
    message->stride = (uint32_t)stride;
    if (round == ROUND_READY)
        message->members = 0;
}

static bool is_well_formed(join_message_t *message, size_t length, join_round_t round)
{
    if (length < sizeof *message || length != join_message_size(message) || message->status > COMM_OK ||
        message->status < COMM_ERR_IO)
        return false;
    message->text[sizeof message->text - 1] = '\0';
    if (message->status != COMM_OK || round == ROUND_READY)
        return message->members == 0;
    if (message->members == 0 || message->members > LIMIT_RANKS || message->stride < sizeof(join_entry_t) ||
        message->stride % sizeof(uint64_t))
        return false;
    for (size_t i = 0; i < message->members; i++)
        if (join_message_entry(message, i)->length > message->stride - sizeof(join_entry_t))
            return false;
    return true;
}

void handshake_hang_up(handshake_t *handshake)
{
    if (handshake->connection)
        connection_close(handshake->connection);
    handshake->retried |= handshake->connection != NULL;
    handshake->connection = NULL;
}

/* Called while their message has not come. True if that ends the round. */
static bool consider_giving_up(handshake_t *handshake, join_round_t round, join_message_t *result, nanos_t *wake)
{
    const nanos_t now = loop_now(&handshake->engine->loop);
    const nanos_t timeout = handshake->engine->env.settings.peer_timeout;
    const bool engaged = handshake->accepting ? handshake->connection != NULL : round != ROUND_MEET;

    /* A client that has said it is ready may be in the acceptor's group already. */
    if (!handshake->accepting && round == ROUND_READY) {
        *wake = timeout ? handshake->since + timeout : NEVER;
        return now >= *wake &&
               decide(result, COMM_ERR_TIMEOUT, "the accepting side was silent for longer than COMM_PEER_TIMEOUT");
    }
    if (handshake->canceled)
        return decide(result, COMM_ERR_CANCELED, "it was canceled");
    *wake = handshake->since + handshake->patience;
    if (engaged && now < *wake)
        return false;
    *wake = handshake->deadline;
    if (now >= *wake)
        return decide(result, COMM_PENDING, "");
    if (!engaged || !handshake->listener || !listener_has_client(handshake->listener))
        return false;
    /* Another client waits. If this one is merely slow it dials again, and then gets more time. */
    handshake->patience *= 2;
    return decide(result, JOIN_AGAIN, "");
}

/* True if that ends the round. */
static bool find_connection(handshake_t *handshake, join_message_t *result)
{
    const nanos_t now = loop_now(&handshake->engine->loop);

    if (handshake->canceled || (handshake->accepting && !handshake->listener))
        return decide(result, COMM_ERR_CANCELED, handshake->canceled ? "it was canceled" : "the listener was closed");
    if (handshake->retried && now >= handshake->deadline)
        return decide(result, COMM_PENDING, "");
    handshake->since = now;
    if (handshake->accepting) {
        handshake->connection = listener_take(handshake->listener);
        return false;
    }
    const comm_status_t status = connection_dial(handshake->manager, &handshake->address, &handshake->connection);
    return status != COMM_OK && decide(result, status, comm_last_error());
}

/* True if that ends the round. */
static bool send_ours(handshake_t *handshake, const join_message_t *ours, join_message_t *result)
{
    const comm_status_t status = connection_send(handshake->connection, ours, join_message_size(ours));

    handshake->sent = true;
    if (ours->status != COMM_OK)
        return decide(result, ours->status, ours->text);
    return status != COMM_OK && decide(result, status, comm_last_error());
}

/* COMM_OK only for a well-formed message that reports no error. */
static comm_status_t receive_theirs(const handshake_t *handshake, join_round_t round, join_message_t **theirs)
{
    void *bytes;
    size_t length;
    comm_status_t status =
        handshake->connection ? connection_receive(handshake->connection, &bytes, &length) : COMM_PENDING;

    if (status != COMM_OK)
        return status;
    join_message_t *message = bytes;
    if (!is_well_formed(message, length, round))
        status = error_set(COMM_ERR_UNREACHABLE, "the other side's list of members is malformed");
    else if (message->status != COMM_OK)
        status = error_set((comm_status_t)message->status, "on the other side, %s", message->text);
    if (status == COMM_OK)
        *theirs = message;
    else
        free(message);
    return status;
}

bool handshake_advance(handshake_t *handshake, join_round_t round, const join_message_t *ours, join_message_t *result,
                       join_message_t **theirs, nanos_t *wake)
{
    if (ours->status == JOIN_AGAIN || (ours->status != COMM_OK && !handshake->connection))
        return decide(result, ours->status, ours->text);
    if (!handshake->connection && find_connection(handshake, result))
        return true;
    if (!handshake->accepting && !handshake->sent && send_ours(handshake, ours, result))
        return true;

    const comm_status_t status = receive_theirs(handshake, round, theirs);
    if (status == COMM_PENDING)
        return consider_giving_up(handshake, round, result, wake);
    if (handshake->accepting && (status == COMM_OK || ours->status != COMM_OK) && send_ours(handshake, ours, result))
        return true;
    if (status != COMM_OK) {
        log_line(&handshake->engine->env.log, LOG_INFO, "a join was broken off: %s", comm_last_error());
        return decide(result, handshake->accepting || status == COMM_ERR_PEER_CLOSED ? JOIN_AGAIN : status,
                      comm_last_error());
    }
    *result = **theirs;
    if (handshake->accepting)
        result->id = ours->id;
    if (result->host != ours->host)
        result->host = 0;
    return true;
}
