/* What arrives on PMIx's thread: news of ranks, and the answers to calls that must not be awaited for ever. */
#ifndef TRANSPORT_BOOTSTRAP_INBOX_H
#define TRANSPORT_BOOTSTRAP_INBOX_H

#include <pmix.h>

#include "base/util.h"

enum {
    SMALL_JOB = 128 /* up to this size, start-up may cost each rank something for every other */
};

/* Once, when connected. */
void inbox_open(const pmix_proc_t *self, int size, nanos_t deadline);

/* PMIx_Get with a time limit of our own, since launchers may ignore PMIX_TIMEOUT, and even PMIX_IMMEDIATE. */
pmix_status_t inbox_fetch(const pmix_proc_t *proc, const char *key, bool immediate, nanos_t patience,
                          pmix_value_t **value);

/* A barrier over the job. Gives PMIX_ERR_TIMEOUT at the deadline, and PMIX_ERR_PARTIAL_SUCCESS if a rank has ended. */
pmix_status_t inbox_fence(bool collect, nanos_t deadline);
/* The first rank that ended, in good order or not; -1 if the launcher names none within `patience`. */
int inbox_first_gone(nanos_t patience);

/* Asks for news under a launcher whose events do not arrive. Never blocks. */
void inbox_poll(void);
/* The next rank that died, or -1. Start with *cursor = 0. */
int inbox_next_death(size_t *cursor);

#endif
