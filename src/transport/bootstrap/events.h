/* What the launcher tells this process on PMIx's thread: which ranks have ended, and that a fence is complete. */
#ifndef TRANSPORT_BOOTSTRAP_EVENTS_H
#define TRANSPORT_BOOTSTRAP_EVENTS_H

#include <pmix.h>

#include "base/list.h"
#include "base/log.h"

/* What a context wants to happen when the launcher has gone. */
typedef struct {
    list_t link;
    log_t log;
    bool exits;
} launcher_watch_t;

/* Subscribes. Once, when connected. */
void events_open(const pmix_proc_t *self, int size, nanos_t deadline);
/* Whether the connection to the launcher has broken. */
bool events_launcher_lost(void);
/* For a connection that is not PMIx's. */
void events_note_launcher_lost(void);
/* If the launcher goes, or has gone, before events_unwatch_launcher: ends the process if the watch says so, and
 * otherwise warns, once for the process. The connection's thread does this, so it needs no call from the program. */
void events_watch_launcher(launcher_watch_t *watch);
void events_unwatch_launcher(launcher_watch_t *watch);

/* A barrier over the job. Gives PMIX_ERR_TIMEOUT at the deadline, and PMIX_ERR_PARTIAL_SUCCESS if a rank has ended. */
pmix_status_t events_fence(bool collect, nanos_t deadline);
/* The first rank that ended, in good order or not; -1 if the launcher names none within `patience`. */
int events_first_ended(nanos_t patience);

/* While more calls have said `on` than not, the ends of other jobs' ranks are remembered. */
void events_watch_jobs(bool on);
bool events_job_has_ended(const char *name);

/* Under a launcher whose events do not arrive, asks it now and then which ranks have died. Never blocks. */
void events_poll(void);
/* The next rank that died, or -1. Start with *cursor = 0. Never blocks. */
int events_next_death(size_t *cursor);

#endif
