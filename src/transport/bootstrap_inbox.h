/* What reaches the process unasked over its PMIx connection, and the fence, which such news can cut short. */
#ifndef TRANSPORT_BOOTSTRAP_INBOX_H
#define TRANSPORT_BOOTSTRAP_INBOX_H

#include <pmix.h>

#include "base/util.h"

enum {
    SMALL_JOB = 128 /* up to this size, start-up may cost each rank something for every other */
};

typedef enum {
    NEWS_DIED,
    NEWS_EXITED,  /* in good order */
    NEWS_REFUSED, /* its set-up failed */
} news_kind_t;

typedef struct {
    news_kind_t kind;
    int rank;
    uint32_t round; /* of a refusal */
} news_t;

/* Once, when connected. */
void inbox_open(const pmix_proc_t *self, int size, nanos_t deadline);

/* A barrier over the job. Gives PMIX_ERR_TIMEOUT at the deadline, and PMIX_ERR_PARTIAL_SUCCESS if a rank has ended. */
pmix_status_t inbox_fence(bool collect, nanos_t deadline);
/* The first rank that ended, in good order or not; -1 if the launcher names none within `patience`. */
int inbox_first_gone(nanos_t patience);

/* Asks for news under a launcher whose events do not arrive. Never blocks. */
void inbox_poll(void);
/* Takes the next item of that kind. Start with *cursor = 0. */
bool inbox_next_news(size_t *cursor, news_kind_t kind, news_t *news);
/* Sends NEWS_REFUSED to every rank, where the launcher carries events. */
void inbox_refuse(uint32_t round);

#endif
