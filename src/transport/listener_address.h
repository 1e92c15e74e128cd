/* A listener's address, and its form as one word: comm://IP:PORT/INSTANCE/TOKEN. */
#ifndef TRANSPORT_LISTENER_ADDRESS_H
#define TRANSPORT_LISTENER_ADDRESS_H

#include "base/error.h"
#include "base/text.h"
#include "transport/net.h"

enum {
    LISTENER_ADDRESS_MAX = 128 /* as text, with the terminator */
};

typedef struct {
    uint8_t instance[4]; /* tells a listener from an earlier one on the same port */
    uint8_t token[16];
} listener_pass_t;

typedef struct {
    net_address_t net;
    listener_pass_t pass;
} listener_address_t;

/* Reads nothing but `text`, which may have white space around it. False if it is malformed. */
bool listener_address_parse(text_t text, listener_address_t *address);
void listener_address_format(const listener_address_t *address, char text[LISTENER_ADDRESS_MAX]);
/* Only IP:PORT, which is fit for a log. */
void listener_endpoint_format(const net_address_t *endpoint, char text[LISTENER_ADDRESS_MAX]);

/* Where to bind for the `host` of comm_listen, and the IP that goes in the address: they differ for a wildcard.
 * Asks no name server. Failures set the thread's error line. */
comm_status_t listener_endpoint_find(const char *host, net_address_t *endpoint, struct in6_addr *advertised);

#endif
