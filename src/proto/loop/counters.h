/* Running totals of an engine, for comm_query and the profile. Always on, so none is on the path of a short message
 * that was expected. */
#ifndef PROTO_LOOP_COUNTERS_H
#define PROTO_LOOP_COUNTERS_H

/* The names are public. New ones go at the end, since MPI's tools know them by their place. */
#define COUNTER_TABLE(X)                                                                                               \
    X(COUNTER_UNEXPECTED_MESSAGES, "unexpected_messages", "messages that came before their receive")                   \
    X(COUNTER_UNEXPECTED_BYTES, "unexpected_bytes", "the length of those messages")                                    \
    X(COUNTER_RENDEZVOUS_SENDS, "rendezvous_sends", "sends that needed their receive, those of collectives too")       \
    X(COUNTER_CREDIT_WAITS, "credit_waits", "times that sends had to ask a receiver for room")                         \
    X(COUNTER_NETWORK_BYTES, "network_bytes", "bytes that network lanes have carried to peers")                        \
    X(COUNTER_LANE_FAILURES, "lane_failures", "times that a lane to a peer was reported down")                         \
    X(COUNTER_PEER_FAILURES, "peer_failures", "peers that this rank has found to have failed")                         \
    X(COUNTER_SLEEPS, "sleeps", "times that a waiting call gave up its core")

#define COUNTER_ID(id, name, help) id,

typedef enum {
    COUNTER_TABLE(COUNTER_ID) COUNTERS
} counter_t;

typedef struct {
    const char *name, *help;
} counter_info_t;

extern const counter_info_t counter_infos[COUNTERS];

#endif
