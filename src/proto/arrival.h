/* A message that came before its receive: the whole of an eager one, or the offer of a longer one. */
#ifndef PROTO_ARRIVAL_H
#define PROTO_ARRIVAL_H

#include "proto/bulk.h"
#include "proto/match.h"

typedef struct {
    match_arrival_t match;
    peer_t *peer;
    size_t length;   /* of the message */
    uint32_t stored; /* bytes of `body` */
    uint32_t cost;   /* the credit that it holds */
    bool offered, pooled;
    char body[];
} arrival_t;

void arrivals_init(engine_t *engine);
/* Keeps a copy of a checked frame. False when out of memory. */
bool arrival_hold(matcher_t *matcher, peer_t *peer, const frame_t *frame, const void *body, size_t length, size_t cost);
/* After match_release. */
void arrival_free(arrival_t *arrival);
/* Only of an offered one. */
offer_t arrival_offer(const arrival_t *arrival);
/* Removes it; the sender of an offered one gets `status`. */
void arrival_drop(matcher_t *matcher, arrival_t *arrival, comm_status_t status);
/* Appends a few of the messages from `source`, which may be the wildcard, to the string in `text`. */
void arrivals_describe(const matcher_t *matcher, int source, char *text, size_t capacity);

#endif
