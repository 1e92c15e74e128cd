#include "transport/bootstrap/ask.h"

#include "base/error.h"
#include "base/system.h"
#include "transport/bootstrap/kinds.h"
#include "transport/bootstrap/session.h"

comm_status_t ask_create(const bootstrap_t *bootstrap, const char *what, launcher_ask_t **ask)
{
    if (bootstrap->launcher != BOOTSTRAP_PMIX)
        return error_set(COMM_ERR_UNSUPPORTED,
                         "%s: this job was not started through PMIx; use commrun, or Open MPI's mpirun", what);
    launcher_ask_t *made = malloc(sizeof *made);
    if (!made)
        return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory", what);
    *made = (launcher_ask_t){.keys = {made->info.key}, .code = PMIX_OPERATION_IN_PROGRESS, .references = 2};
    pthread_mutex_init(&made->lock, NULL);
    system_cond_init(&made->answered);
    *ask = made;
    return COMM_OK;
}

void ask_release(launcher_ask_t *ask)
{
    pthread_mutex_lock(&ask->lock);
    const bool last = --ask->references == 0;
    pthread_mutex_unlock(&ask->lock);
    if (!last)
        return;
    PMIX_INFO_DESTRUCT(&ask->info);
    if (ask->apps)
        PMIX_APP_FREE(ask->apps, ask->app_count);
    pthread_cond_destroy(&ask->answered);
    pthread_mutex_destroy(&ask->lock);
    free(ask->text);
    free(ask);
}

static void record(launcher_ask_t *ask, pmix_status_t code, const char *text)
{
    pthread_mutex_lock(&ask->lock);
    ask->text = text ? strdup(text) : NULL;
    ask->code = text && !ask->text ? PMIX_ERR_NOMEM : code;
    pthread_cond_signal(&ask->answered);
    pthread_mutex_unlock(&ask->lock);
}

void ask_answer(launcher_ask_t *ask, pmix_status_t code, const char *text)
{
    record(ask, code, text);
    ask_release(ask);
}

pmix_status_t ask_wait(launcher_ask_t *ask, pmix_status_t issued, const settings_t *settings)
{
    const nanos_t deadline = MAX(bootstrap_deadline(settings), system_now() + BOOTSTRAP_LEAST_PATIENCE);

    if (issued != PMIX_SUCCESS) {
        ask->references--; /* no callback will come */
        return issued == PMIX_OPERATION_SUCCEEDED ? PMIX_SUCCESS : issued;
    }
    pthread_mutex_lock(&ask->lock);
    while (ask->code == PMIX_OPERATION_IN_PROGRESS && system_cond_wait(&ask->answered, &ask->lock, deadline))
        continue;
    const pmix_status_t code = ask->code;
    pthread_mutex_unlock(&ask->lock);
    return code == PMIX_OPERATION_IN_PROGRESS ? PMIX_ERR_TIMEOUT : code;
}

comm_status_t ask_error(pmix_status_t code, const char *what)
{
    if (code == PMIX_ERR_NOT_SUPPORTED)
        return error_set(COMM_ERR_UNSUPPORTED, "%s: the launcher does not serve this; commrun and Open MPI's mpirun do",
                         what);
    return session_error(code, what);
}
