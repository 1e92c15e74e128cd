#include "names.h"

#include "base/list.h"

typedef struct {
    list_t link;
    pmix_pdata_t data;
} name_t;

static list_t names = {&names, &names};

static name_t *find(const char *key)
{
    LIST_EACH (node, &names) /* NOLINT(clang-analyzer-unix.Malloc): drop unlinks what it frees */
        if (PMIX_CHECK_KEY(&CONTAINER_OF(node, name_t, link)->data, key))
            return CONTAINER_OF(node, name_t, link);
    return NULL;
}

static void drop(name_t *name)
{
    list_remove(&name->link);
    PMIX_VALUE_DESTRUCT(&name->data.value);
    free(name);
}

static pmix_status_t add(const pmix_proc_t *proc, const pmix_info_t *info)
{
    if (find(info->key))
        return PMIX_ERR_DUPLICATE_KEY;
    name_t *name = calloc(1, sizeof *name);
    if (!name)
        return PMIX_ERR_NOMEM;
    name->data.proc = *proc;
    PMIX_LOAD_KEY(name->data.key, info->key);
    list_append(&names, &name->link);
    const pmix_status_t code = PMIx_Value_xfer(&name->data.value, &info->value);
    if (code != PMIX_SUCCESS)
        drop(name);
    return code;
}

/* Directives come in the same array, under reserved keys. */
pmix_status_t names_publish(const pmix_proc_t *proc, const pmix_info_t info[], size_t count, pmix_op_cbfunc_t done,
                            void *arg)
{
    pmix_status_t code = PMIX_SUCCESS;

    for (size_t i = 0; i < count && code == PMIX_SUCCESS; i++)
        if (!PMIX_CHECK_RESERVED_KEY(info[i].key))
            code = add(proc, &info[i]);
    done(code, arg);
    return PMIX_SUCCESS;
}

pmix_status_t names_lookup(const pmix_proc_t *proc, char **keys, const pmix_info_t info[], size_t count,
                           pmix_lookup_cbfunc_t done, void *arg)
{
    size_t asked = 0, known = 0;

    (void)proc, (void)info, (void)count;
    while (keys && keys[asked])
        asked++;
    pmix_pdata_t *found = calloc(asked + 1, sizeof *found);
    for (size_t i = 0; found && i < asked; i++) {
        const name_t *name = find(keys[i]);

        if (name)
            found[known++] = name->data;
    }
    done(!found ? PMIX_ERR_NOMEM : known ? PMIX_SUCCESS : PMIX_ERR_NOT_FOUND, found, known, arg);
    free(found);
    return PMIX_SUCCESS;
}

pmix_status_t names_unpublish(const pmix_proc_t *proc, char **keys, const pmix_info_t info[], size_t count,
                              pmix_op_cbfunc_t done, void *arg)
{
    pmix_status_t code = PMIX_SUCCESS;

    (void)info, (void)count;
    for (char **key = keys; key && *key; key++) {
        name_t *name = find(*key);

        if (name)
            drop(name);
        else
            code = PMIX_ERR_NOT_FOUND;
    }
    LIST_EACH (node, &names) /* NOLINT(clang-analyzer-unix.Malloc): drop unlinks what it frees */
        if (!keys && PMIX_CHECK_PROCID(&CONTAINER_OF(node, name_t, link)->data.proc, proc))
            drop(CONTAINER_OF(node, name_t, link));
    done(code, arg);
    return PMIX_SUCCESS;
}
