/* The process's one PMIx connection, which its contexts share, and the news that arrives on it.
 * It lasts until exit, because launchers miscount a client that finalizes and connects again. */
#ifndef TRANSPORT_BOOTSTRAP_SESSION_H
#define TRANSPORT_BOOTSTRAP_SESSION_H

#include <pmix.h>

#include "transport/bootstrap.h"

/* True while the rank has no context. commrun reads it to judge a rank that left through _exit or exec. */
#define SESSION_IDLE_KEY "comm.idle"

enum {
    SESSION_FETCH_SECONDS = 5 /* for a value on another node */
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

/* Fills in the job's shape. `round` counts this process's joins, and so is the same on every rank. */
comm_status_t session_join(nanos_t deadline, bootstrap_t *job, uint32_t *round);
void session_leave(void);

/* Sets the error line for a failure of PMIx. */
comm_status_t session_error(pmix_status_t code, const char *what);

pmix_status_t session_publish(const char *key, pmix_value_t *value);
/* `where` is PMIX_OPTIONAL, PMIX_IMMEDIATE, or NULL to ask other nodes too. The caller releases the value. */
pmix_status_t session_get(pmix_rank_t rank, const char *key, const char *where, pmix_value_t **value);

/* A barrier over the job. Gives PMIX_ERR_TIMEOUT at the deadline, and PMIX_ERR_PARTIAL_SUCCESS if a rank has ended. */
pmix_status_t session_fence(bool collect, nanos_t deadline);
/* The first rank that ended, in good order or not; -1 if the launcher names none within `patience`. */
int session_first_gone(nanos_t patience);

/* Asks for news where it does not come by itself; never blocks. Open MPI 4.1 addresses its events in a way that
 * PMIx 4.2 stores but does not deliver, so they reach only a client that subscribes afterwards. */
void session_poll(void);
/* Takes the next item of that kind. Start with *cursor = 0. */
bool session_next_news(size_t *cursor, news_kind_t kind, news_t *news);
/* Sends NEWS_REFUSED to every rank, where the launcher carries events. */
void session_refuse(uint32_t round);

#endif
