/* Names that the launcher keeps. */
#include "base/error.h"
#include "transport/bootstrap/ask.h"
#include "transport/launch.h"

/* Keeps them apart from PMIx's reserved keys, and from those of other libraries. */
#define PREFIX "comm."

_Static_assert(sizeof PREFIX + LAUNCH_NAME_MAX <= sizeof(pmix_key_t), "a name fits in a key");

static void on_done(pmix_status_t code, void *ask)
{
    ask_answer(ask, code, NULL);
}

comm_status_t launch_publish(const bootstrap_t *bootstrap, const settings_t *settings, const char *name,
                             const char *value)
{
    const char *what = value ? "cannot publish a name" : "cannot unpublish a name";
    launcher_ask_t *ask;
    pmix_key_t key;
    const comm_status_t status = ask_create(bootstrap, what, &ask);

    if (status != COMM_OK)
        return status;
    snprintf(key, sizeof key, PREFIX "%s", name);
    pmix_status_t code = PMIx_Info_load(&ask->info, key, value ? value : "", PMIX_STRING);
    if (code == PMIX_SUCCESS)
        code =
            value ? PMIx_Publish_nb(&ask->info, 1, on_done, ask) : PMIx_Unpublish_nb(ask->keys, NULL, 0, on_done, ask);
    code = ask_wait(ask, code, settings);
    ask_release(ask);
    if (code == PMIX_ERR_DUPLICATE_KEY || code == PMIX_ERR_NOT_FOUND)
        return error_set(COMM_ERR_INVALID, "\"%.100s\" %s", name, value ? "is published already" : "is not published");
    return code == PMIX_SUCCESS ? COMM_OK : ask_error(code, what);
}

static void on_found(pmix_status_t code, pmix_pdata_t data[], size_t count, void *ask)
{
    const bool found = code == PMIX_SUCCESS && count > 0 && data->value.type == PMIX_STRING;

    if (found)
        ask_answer(ask, code, data->value.data.string ? data->value.data.string : "");
    else
        ask_answer(ask, code == PMIX_SUCCESS ? PMIX_ERR_NOT_FOUND : code, NULL);
}

comm_status_t launch_lookup(const bootstrap_t *bootstrap, const settings_t *settings, const char *name, size_t capacity,
                            char *value)
{
    static const char what[] = "cannot look a name up";
    launcher_ask_t *ask;
    comm_status_t status = ask_create(bootstrap, what, &ask);

    if (status != COMM_OK)
        return status;
    snprintf(ask->info.key, sizeof ask->info.key, PREFIX "%s", name);
    const pmix_status_t code = ask_wait(ask, PMIx_Lookup_nb(ask->keys, NULL, 0, on_found, ask), settings);
    if (code != PMIX_SUCCESS && code != PMIX_ERR_NOT_FOUND)
        status = ask_error(code, what);
    else if (!ask->text)
        status = COMM_PENDING;
    else if (strlen(ask->text) >= capacity)
        status = error_set(COMM_ERR_TRUNCATED, "the value needs %zu bytes, and there is room for %zu",
                           strlen(ask->text) + 1, capacity);
    else
        memcpy(value, ask->text, strlen(ask->text) + 1);
    ask_release(ask);
    return status;
}
