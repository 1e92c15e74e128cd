/* The entry points that make a group from a group. */
#include <comm/group.h>

#include "coll/derived/split.h"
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
    status = entry_begin(context, call, handle, &own, &request);
    if (status != COMM_OK)
        return status;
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
