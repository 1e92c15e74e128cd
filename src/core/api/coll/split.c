/* The entry points that make a group from a group. */
#include <comm/group.h>
#include <stdlib.h>

#include "coll/derived/split.h"
#include "coll/derived/subset.h"
#include "core/progress/entry.h"

typedef enum {
    BY_COLOR,
    BY_NODE,
    WHOLE
} cut_t;

static comm_status_t derive(const char *call, comm_group_t *group, cut_t cut, int color, int key, comm_group_t **made,
                            comm_request_t **handle)
{
    comm_request_t own, *request;
    comm_context_t *context;
    comm_status_t status;

    if (!group || !made)
        return entry_null(call, !group ? "group" : cut == WHOLE ? "copy" : "part");
    if (color < 0 && color != COMM_NO_COLOR)
        return error_set(COMM_ERR_INVALID, "%s: color is %d; give 0 or more, or COMM_NO_COLOR", call, color);
    context = context_of(group->engine);
    OBSERVE(context, call, 0);
    status = entry_begin(context, call, handle, &own, &request);
    if (status != COMM_OK)
        return status;
    observe_collective(context, group);
    if (cut == WHOLE)
        split_start_copy(request, group, COLL_FOR_DUP, made);
    else if (cut == BY_NODE)
        split_start(request, group, split_node_color(group->engine), key, made);
    else
        split_start(request, group, color == COMM_NO_COLOR ? SPLIT_NO_COLOR : (uint64_t)color, key, made);
    return entry_end(context, request, handle, NULL);
}

comm_status_t comm_group_split(comm_group_t *group, int color, int key, comm_group_t **part)
{
    return derive(__func__, group, BY_COLOR, color, key, part, NULL);
}

comm_status_t comm_group_split_node(comm_group_t *group, int key, comm_group_t **part)
{
    return derive(__func__, group, BY_NODE, 0, key, part, NULL);
}

comm_status_t comm_group_dup(comm_group_t *group, comm_group_t **copy)
{
    return derive(__func__, group, WHOLE, 0, 0, copy, NULL);
}

comm_status_t comm_igroup_split(comm_group_t *group, int color, int key, comm_group_t **part, comm_request_t **request)
{
    return request ? derive(__func__, group, BY_COLOR, color, key, part, request) : entry_null(__func__, "request");
}

comm_status_t comm_igroup_split_node(comm_group_t *group, int key, comm_group_t **part, comm_request_t **request)
{
    return request ? derive(__func__, group, BY_NODE, 0, key, part, request) : entry_null(__func__, "request");
}

comm_status_t comm_igroup_dup(comm_group_t *group, comm_group_t **copy, comm_request_t **request)
{
    return request ? derive(__func__, group, WHOLE, 0, 0, copy, request) : entry_null(__func__, "request");
}

static int compare_ranks(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

/* A rank that is listed twice would leave its neighbours waiting. */
static comm_status_t check_distinct(const char *call, size_t count, const int *ranks)
{
    int *sorted = malloc(count * sizeof *sorted);
    size_t at = 1;

    if (!sorted)
        return error_set(COMM_ERR_NO_MEMORY, "%s: out of memory", call);
    qsort(memcpy(sorted, ranks, count * sizeof *sorted), count, sizeof *sorted, compare_ranks);
    while (at < count && sorted[at] != sorted[at - 1])
        at++;
    const comm_status_t status =
        at < count ? error_set(COMM_ERR_INVALID, "%s: `ranks` has %d twice", call, sorted[at]) : COMM_OK;
    free(sorted);
    return status;
}

static comm_status_t check_ranks(const char *call, const comm_group_t *parent, size_t count, const int *ranks)
{
    bool listed = false, ascending = true;

    for (size_t i = 0; i < count; i++) {
        if (ranks[i] < 0 || ranks[i] >= parent->size)
            return entry_no_rank(call, parent, ranks[i]);
        listed |= ranks[i] == parent->rank;
        ascending &= i == 0 || ranks[i] > ranks[i - 1];
    }
    if (!listed)
        return error_set(COMM_ERR_INVALID, "%s: `ranks` lacks this process, which is rank %d of %s", call, parent->rank,
                         entry_group_name(parent).text);
    return ascending ? COMM_OK : check_distinct(call, count, ranks);
}

static comm_status_t create(const char *call, comm_group_t *parent, uint64_t tag, size_t count, const int *ranks,
                            comm_group_t **group, comm_request_t **handle)
{
    comm_request_t own, *request;

    if (!parent || !ranks || !group)
        return entry_null(call, !parent ? "parent" : !ranks ? "ranks" : "group");
    comm_context_t *context = context_of(parent->engine);
    comm_status_t status = check_ranks(call, parent, count, ranks);
    OBSERVE(status == COMM_OK ? context : NULL, call, 0);
    if (status == COMM_OK)
        status = entry_begin(context, call, handle, &own, &request);
    if (status != COMM_OK)
        return status;
    subset_start(request, parent, tag, ranks, (int)count, group);
    return entry_end(context, request, handle, NULL);
}

comm_status_t comm_group_create(comm_group_t *parent, uint64_t tag, size_t count, const int *ranks,
                                comm_group_t **group)
{
    return create(__func__, parent, tag, count, ranks, group, NULL);
}

comm_status_t comm_igroup_create(comm_group_t *parent, uint64_t tag, size_t count, const int *ranks,
                                 comm_group_t **group, comm_request_t **request)
{
    return request ? create(__func__, parent, tag, count, ranks, group, request) : entry_null(__func__, "request");
}
