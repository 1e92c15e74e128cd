/*
 * The inside of a connection. The client sends a hello with the listener's token, and the listener answers with a
 * hello that admits or refuses it. After that each message is a 64-bit length and that many bytes.
 */
#ifndef TRANSPORT_OS_LISTENER_CONNECTION_H
#define TRANSPORT_OS_LISTENER_CONNECTION_H

#include "transport/os/listener_socket.h"

#define HELLO_MAGIC 'l', 'i', 'b', 'c', 'o', 'm', 'm', '\n'

/* This layout is the same in every wire version, so that a mismatch can be reported. */
typedef struct {
    char magic[8];
    uint32_t version;
    int32_t status;       /* COMM_PENDING from the client; the listener answers COMM_OK, or why it refuses */
    listener_pass_t pass; /* zero in the answer */
} hello_t;

/* Whether the first `length` bytes that came could be those of a hello. */
static inline bool hello_is_plausible(const hello_t *hello, size_t length)
{
    return memcmp(hello->magic, (const char[]){HELLO_MAGIC}, MIN(length, sizeof hello->magic)) == 0;
}

typedef enum {
    CONNECTION_DIALING, /* the client has not had the listener's answer */
    CONNECTION_OPEN,
    CONNECTION_FAILED
} connection_state_t;

struct connection {
    tcp_socket_t socket;
    connection_state_t state;
    list_t queued;        /* among a listener's clients, which own themselves until they are taken */
    comm_status_t status; /* these two say why it failed */
    const char *cause;

    /* Only a client uses these. */
    bool is_client;
    listener_address_t address;
    unsigned dials;
    hello_t answer;
    size_t hello_sent, answer_received;

    struct {
        char *bytes; /* with the length in front; NULL when all is sent */
        size_t length, sent;
    } out;
    struct {
        uint64_t length;
        char *bytes; /* NULL until the length has come */
        size_t length_received, received;
    } in;
};

/* Takes over the socket of a caller that has shown the token, and joins the end of `queue`. False if out of memory. */
bool connection_admit(tcp_socket_t *socket, list_t *queue);

static inline bool connection_has_message(const connection_t *connection)
{
    return connection->in.bytes && connection->in.received == connection->in.length;
}

#endif
