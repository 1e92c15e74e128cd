/* One of PMIx's nonblocking calls, waited for with a time limit of our own. It owns the call's arguments, since PMIx
 * may read them until it answers, which can be after its caller has given up. */
#ifndef TRANSPORT_BOOTSTRAP_ASK_H
#define TRANSPORT_BOOTSTRAP_ASK_H

#include <pmix.h>
#include <pthread.h>

#include "transport/bootstrap.h"

typedef struct {
    pmix_info_t info;
    char *keys[2]; /* for a call that takes a list of them: info.key, and NULL */
    pmix_app_t *apps;
    size_t app_count;

    char *text; /* of the answer, if it has one */

    pthread_mutex_t lock;
    pthread_cond_t answered;
    pmix_status_t code; /* PMIX_OPERATION_IN_PROGRESS until then */
    int references;
} launcher_ask_t;

/* `what` is for the error if the launcher does not serve PMIx. */
comm_status_t ask_create(const bootstrap_t *bootstrap, const char *what, launcher_ask_t **ask);
/* From the call's callback. `text` may be NULL. */
void ask_answer(launcher_ask_t *ask, pmix_status_t code, const char *text);
/* `issued` is what the call returned. Gives the answer, or PMIX_ERR_TIMEOUT. */
pmix_status_t ask_wait(launcher_ask_t *ask, pmix_status_t issued, const settings_t *settings);
void ask_release(launcher_ask_t *ask);
/* Sets the error line for a failure that any call can have. */
comm_status_t ask_error(pmix_status_t code, const char *what);

#endif
