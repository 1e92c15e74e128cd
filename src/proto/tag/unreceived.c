#include "proto/tag/unreceived.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/group/words.h"

static void count(unreceived_t *unreceived, const group_name_t *name, int source, uint64_t tag)
{
    if (unreceived->count++ == 0)
        snprintf(unreceived->first, sizeof unreceived->first, "%s from rank %d in %s",
                 words_tag(unreceived->groups, tag).text, source, name->text);
}

void unreceived_begin(unreceived_t *unreceived, const groups_t *groups)
{
    unreceived->groups = groups;
    LIST_EACH (node, &groups->all) {
        const comm_group_t *group = CONTAINER_OF(node, comm_group_t, sibling);
        const match_queue_t *queue = &group->matchers[SPACE_USER].unexpected;
        group_name_t *name = group->revoked || group->failed ? NULL : malloc(sizeof *name);

        /* A lack of memory costs only the warning. */
        if (!name || !map_put(&unreceived->names, group->id, name)) {
            free(name);
            continue;
        }
        *name = group_name(group);
        for (const match_message_t *message = match_first(queue); message; message = match_next(queue, message))
            count(unreceived, name, message->source, message->tag);
    }
}

void unreceived_note(unreceived_t *unreceived, const frame_t *frame)
{
    const group_name_t *name = frame->kind == SPACE_USER ? map_get(&unreceived->names, frame->id) : NULL;

    if (name)
        count(unreceived, name, frame->source, frame->value);
}

void unreceived_end(unreceived_t *unreceived, const log_t *log)
{
    size_t cursor = 0;

    if (unreceived->count)
        log_line(log, LOG_WARN, "%s: %zu message%s never received, %s %s",
                 words_term(unreceived->groups, "comm_finalize"), unreceived->count,
                 unreceived->count == 1 ? " was" : "s were", unreceived->count == 1 ? "with" : "the first with",
                 unreceived->first);
    for (group_name_t *name; (name = map_next(&unreceived->names, &cursor));)
        free(name);
    map_destroy(&unreceived->names);
}
