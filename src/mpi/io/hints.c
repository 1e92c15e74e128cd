#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "calls.h"
#include "mpi/info/info.h"
#include "mpi/io/agreement.h"

enum {
    DEFAULT_PERMISSIONS = 0666,
    AGGREGATORS_PER_HOST = 2,
    /* On one host a window that stays in the cache is quickest. Between hosts a round costs more. */
    WINDOW_ON_HOST = MIB,
    WINDOW_ACROSS_HOSTS = 16 * MIB,
    WINDOW_MAX = 1024 * MIB
};

static const char *const buffering_keys[] = {"romio_cb_read", "romio_cb_write"};
static const char *const buffering_words[] = {"automatic", "enable", "disable"};

typedef struct {
    uint64_t key;
    int64_t rank;
} member_t;

static int compare_members(const void *left, const void *right)
{
    const member_t *a = left, *b = right;

    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (int)(a->rank - b->rank);
}

/* A member's key is first its host, and then its place among that host's ranks. */
static void order_aggregators(file_t *file, member_t *members)
{
    aggregators_t *aggregators = &file->aggregators;
    uint64_t host = 0;

    qsort(members, (size_t)file->size, sizeof *members, compare_members);
    for (int i = 0; i < file->size; i++) {
        const bool first = i == 0 || members[i].key != host;
        host = members[i].key;
        members[i].key = first ? 0 : members[i - 1].key + 1;
        aggregators->hosts += first;
    }
    qsort(members, (size_t)file->size, sizeof *members, compare_members);
    for (int i = 0; i < file->size; i++) {
        aggregators->ranks[i] = (int)members[i].rank;
        if (members[i].rank == file->rank)
            aggregators->own = i;
    }
}

static int find_aggregators(file_t *file)
{
    member_t *members = malloc((size_t)file->size * sizeof *members);
    char host[HOST_NAME_MAX + 1] = "";

    (void)gethostname(host, sizeof host - 1);
    const member_t own = {hash_text(0, host), file->rank};
    file->aggregators.ranks = malloc((size_t)file->size * sizeof(int));
    const bool allocated = members && file->aggregators.ranks;
    int code = agree(file, allocated ? MPI_SUCCESS : error_no_memory());
    if (code == MPI_SUCCESS)
        code = error_check(comm_allgather(file->group, &own, members, sizeof own));
    if (code == MPI_SUCCESS && allocated)
        order_aggregators(file, members);
    free(members);
    return code;
}

/* The value, or -1 unless it is a number. */
static long long find_number(info_t *info, const char *key, int base)
{
    char value[MPI_MAX_INFO_VAL + 1], *end;

    if (!info_find(info, key, value))
        return -1;
    const long long number = strtoll(value, &end, base);
    return end > value && !end[strspn(end, " ")] ? number : -1;
}

static bool says(info_t *info, const char *key, const char *word)
{
    char value[MPI_MAX_INFO_VAL + 1];

    return info_find(info, key, value) && strcasecmp(value, word) == 0;
}

void hints_update(file_t *file, info_t *info)
{
    const long long window = find_number(info, "cb_buffer_size", 10), aggregators = find_number(info, "cb_nodes", 10);
    hints_t *hints = &file->hints;

    if (window > 0)
        hints->window = (uint32_t)MIN(window, WINDOW_MAX);
    if (aggregators > 0)
        hints->aggregators = (int)MIN(aggregators, file->size);
    for (size_t i = 0; i < COUNT_OF(buffering_keys); i++) {
        if (says(info, "collective_buffering", "false"))
            hints->buffering[i] = BUFFERING_NEVER;
        else if (says(info, "collective_buffering", "true") && hints->buffering[i] == BUFFERING_NEVER)
            hints->buffering[i] = BUFFERING_AUTOMATIC;
        for (size_t word = 0; word < COUNT_OF(buffering_words); word++)
            if (says(info, buffering_keys[i], buffering_words[word]))
                hints->buffering[i] = (buffering_t)word;
    }
}

int hints_start(file_t *file, info_t *info)
{
    const long long permissions = find_number(info, "file_perm", 8);
    const int code = find_aggregators(file);
    const int hosts = file->aggregators.hosts;

    file->hints =
        (hints_t){.permissions = permissions >= 0 && permissions <= 07777 ? (unsigned)permissions : DEFAULT_PERMISSIONS,
                  .window = hosts > 1 ? WINDOW_ACROSS_HOSTS : WINDOW_ON_HOST,
                  .aggregators = MIN(hosts * AGGREGATORS_PER_HOST, file->size)};
    hints_update(file, info);
    return code;
}

/* A collective access goes by rank 0's hints, so ranks need not compare theirs. */
int mpi_file_set_info(file_t *fh, info_t *info)
{
    hints_update(fh, info);
    return MPI_SUCCESS;
}

int mpi_file_get_info(file_t *fh, info_t **info_used)
{
    const hints_t *hints = &fh->hints;
    const bool buffering = hints->buffering[0] != BUFFERING_NEVER || hints->buffering[1] != BUFFERING_NEVER;
    char window[16], aggregators[16], permissions[16];

    snprintf(window, sizeof window, "%u", hints->window);
    snprintf(aggregators, sizeof aggregators, "%d", hints->aggregators);
    snprintf(permissions, sizeof permissions, "%04o", hints->permissions);
    const info_pair_t pairs[] = {
        {"filename", strlen(fh->name) < MPI_MAX_INFO_VAL ? fh->name : NULL},
        {"file_perm", hints->permissions != DEFAULT_PERMISSIONS ? permissions : NULL},
        {"collective_buffering", buffering ? "true" : "false"},
        {"cb_buffer_size", window},
        {"cb_nodes", aggregators},
        {buffering_keys[0], buffering_words[hints->buffering[0]]},
        {buffering_keys[1], buffering_words[hints->buffering[1]]},
        {"mpi_memory_alloc_kinds", "mpi,system"},
    };
    return info_make(pairs, COUNT_OF(pairs), info_used);
}
