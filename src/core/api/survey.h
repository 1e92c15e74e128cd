/*
 * A rank chooses its devices before it knows anything of its peers. That goes wrong if ranks of one node turn out to
 * share no memory, as in containers, or if a host has more addresses than it can open. The first exchange shows both,
 * alike to every rank. They then tell each other their hosts' IP addresses, and start afresh with that knowledge.
 */
#ifndef CORE_API_SURVEY_H
#define CORE_API_SURVEY_H

#include "proto/loop/env.h"
#include "transport/device.h"

typedef struct {
    bool needed;
    int apart[2];       /* two ranks of one node that would share memory and cannot; or zeros */
    net_hosts_t others; /* the network stacks but ours; the caller frees the items */
} survey_t;

/* After the first exchange: fills in `needed` and `apart`. */
comm_status_t survey_plan(survey_t *survey, const env_t *env);
/* The exchange of a fresh bootstrap, and so collective. */
comm_status_t survey_exchange(bootstrap_t *bootstrap);
/* After that: fills in `others`. */
comm_status_t survey_read(survey_t *survey, bootstrap_t *bootstrap);

#endif
