#include "mpi/info/info.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/base/argument.h"

/* Each entry is one allocation: its key, and its value behind that. The layer's lock guards them. */
struct info {
    object_t object;
    char **entries;
    int count, capacity;
};

static info_t environment;

static CONSTRUCTOR void define_environment(void)
{
    object_define(&environment.object, KIND_INFO, HANDLE_VALUE(MPI_INFO_ENV));
}

static void destroy(object_t *object)
{
    info_t *info = (info_t *)object;

    for (int i = 0; i < info->count; i++)
        free(info->entries[i]);
    free(info->entries);
    free(info);
}

static const char *value_of(const char *entry)
{
    return entry + strlen(entry) + 1;
}

/* info->count if it has no such key. */
static int index_of(const info_t *info, const char *key)
{
    int index = 0;

    while (index < info->count && strcmp(info->entries[index], key) != 0)
        index++;
    return index;
}

/* Replaces that entry, or adds one if `index` is info->count. */
static int put(info_t *info, int index, const char *key, const char *value)
{
    const size_t key_size = strlen(key) + 1, value_size = strlen(value) + 1;

    if (index == info->capacity) {
        const int capacity = MAX(8, 2 * info->capacity);
        char **entries = realloc(info->entries, (size_t)capacity * sizeof *entries);
        if (!entries)
            return error_no_memory();
        info->entries = entries;
        info->capacity = capacity;
    }
    char *entry = malloc(key_size + value_size);
    if (!entry)
        return error_no_memory();
    memcpy(entry, key, key_size);
    memcpy(entry + key_size, value, value_size);
    if (index == info->count)
        info->count++;
    else
        free(info->entries[index]);
    info->entries[index] = entry;
    return MPI_SUCCESS;
}

bool info_find(info_t *info, const char *key, char value[MPI_MAX_INFO_VAL + 1])
{
    if (!info)
        return false;
    layer_lock();
    const int index = index_of(info, key);
    const bool found = index < info->count;
    if (found)
        snprintf(value, MPI_MAX_INFO_VAL + 1, "%s", value_of(info->entries[index]));
    layer_unlock();
    return found;
}

int info_add(info_t *info, const info_pair_t *pairs, size_t count)
{
    int code = MPI_SUCCESS;

    layer_lock();
    for (size_t i = 0; i < count && code == MPI_SUCCESS; i++)
        if (pairs[i].value)
            code = put(info, index_of(info, pairs[i].key), pairs[i].key, pairs[i].value);
    layer_unlock();
    return code;
}

int info_make(const info_pair_t *pairs, size_t count, info_t **info)
{
    *info = object_create(KIND_INFO, sizeof **info, destroy);
    if (!*info)
        return error_no_memory();
    const int code = info_add(*info, pairs, count);
    if (code != MPI_SUCCESS)
        object_release(*info);
    return code;
}

static int check_key(const char *key)
{
    if (!key || !key[0])
        return error_make(MPI_ERR_INFO_KEY, "key is %s", key ? "empty" : "NULL");
    if (strnlen(key, MPI_MAX_INFO_KEY + 1) > MPI_MAX_INFO_KEY)
        return error_make(MPI_ERR_INFO_KEY, "key has more than MPI_MAX_INFO_KEY characters, which is %d",
                          MPI_MAX_INFO_KEY);
    return MPI_SUCCESS;
}

int mpi_info_create(info_t **info)
{
    return info_make(NULL, 0, info);
}

int mpi_info_dup(info_t *info, info_t **newinfo)
{
    int code = mpi_info_create(newinfo);

    if (!*newinfo)
        return code;
    layer_lock();
    for (int i = 0; i < info->count && code == MPI_SUCCESS; i++)
        code = put(*newinfo, i, info->entries[i], value_of(info->entries[i]));
    layer_unlock();
    if (code != MPI_SUCCESS)
        object_release(*newinfo);
    return code;
}

int mpi_info_free(info_t *info)
{
    if (object_is_predefined(info))
        return error_make(MPI_ERR_INFO, "MPI_INFO_ENV cannot be freed");
    object_release(info);
    return MPI_SUCCESS;
}

int mpi_info_set(info_t *info, const char key[], const char value[])
{
    const int code = check_key(key);

    if (!key || code != MPI_SUCCESS)
        return code;
    if (!value)
        return error_make(MPI_ERR_INFO_VALUE, "value is NULL");
    if (strnlen(value, MPI_MAX_INFO_VAL + 1) > MPI_MAX_INFO_VAL)
        return error_make(MPI_ERR_INFO_VALUE, "value has more than MPI_MAX_INFO_VAL characters, which is %d",
                          MPI_MAX_INFO_VAL);
    return info_add(info, &(info_pair_t){key, value}, 1);
}

int mpi_info_delete(info_t *info, const char key[])
{
    int code = check_key(key);

    if (code != MPI_SUCCESS)
        return code;
    layer_lock();
    const int index = index_of(info, key);
    if (index < info->count) {
        free(info->entries[index]);
        info->count--;
        memmove(&info->entries[index], &info->entries[index + 1], (size_t)(info->count - index) * sizeof(char *));
    } else {
        code = error_make(MPI_ERR_INFO_NOKEY, "info does not have that key");
    }
    layer_unlock();
    return code;
}

/* Copies as much of the value as fits in `capacity` bytes, and gives its whole length. */
static int get(info_t *info, const char *key, size_t capacity, char *value, int *length, int *flag)
{
    char found[MPI_MAX_INFO_VAL + 1];
    const int code = check_key(key);

    if (code != MPI_SUCCESS)
        return code;
    *flag = info_find(info, key, found);
    if (*flag)
        *length = snprintf(value, capacity, "%s", found);
    return MPI_SUCCESS;
}

int mpi_info_get(info_t *info, const char key[], int valuelen, char *value, int *flag)
{
    if (valuelen < 0)
        return error_make(MPI_ERR_ARG, "valuelen is %d", valuelen);
    return get(info, key, (size_t)valuelen + 1, value, &valuelen, flag);
}

int mpi_info_get_valuelen(info_t *info, const char key[], int *valuelen, int *flag)
{
    return get(info, key, 0, NULL, valuelen, flag);
}

int mpi_info_get_string(info_t *info, const char key[], int *buflen, char *value, int *flag)
{
    if (*buflen < 0)
        return error_make(MPI_ERR_ARG, "buflen is %d", *buflen);
    int code = argument_pointer(value || *buflen == 0, "value");
    if (code == MPI_SUCCESS)
        code = get(info, key, (size_t)*buflen, value, buflen, flag);
    if (code == MPI_SUCCESS && *flag)
        ++*buflen;
    return code;
}

int mpi_info_get_nkeys(info_t *info, int *nkeys)
{
    layer_lock();
    *nkeys = info->count;
    layer_unlock();
    return MPI_SUCCESS;
}

int mpi_info_get_nthkey(info_t *info, int n, char *key)
{
    int code = MPI_SUCCESS;

    layer_lock();
    if (n >= 0 && n < info->count)
        memcpy(key, info->entries[n], strlen(info->entries[n]) + 1);
    else
        code = error_make(MPI_ERR_ARG, "n is %d, and info has %d keys", n, info->count);
    layer_unlock();
    return code;
}
