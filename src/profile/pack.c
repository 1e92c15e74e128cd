/* Turns a rank's record into its part. */
#include <stdlib.h>

#include "profile/record.h"

/* Both count, and write too unless `to` is NULL. */
static uint32_t list_figures(const record_t *record, figure_t *to)
{
    uint32_t count = 0;
    size_t cursor = 0;

    for (size_t i = 0; i < (size_t)RECORD_ROWS * SIZE_CLASSES; i++) {
        const row_t *row = record->rows[i / SIZE_CLASSES];
        const cell_t *cell = row ? &row->cells[i % SIZE_CLASSES] : NULL;
        if (!cell || !cell->count)
            continue;
        if (to) {
            to[count] = (figure_t){FIGURE_CALL, i % SIZE_CLASSES, cell->count,   cell->bytes,
                                   cell->time,  cell->late,       cell->polling, ""};
            memcpy(to[count].name, row->name, FIGURE_NAME);
        }
        count++;
    }
    for (const figure_t *group; (group = map_next(&record->groups, &cursor)); count += group->count != 0)
        if (to && group->count)
            to[count] = *group;
    if (to)
        memcpy(to + count, record->lanes, record->lane_count * sizeof *to);
    return count + (uint32_t)record->lane_count;
}

static uint32_t list_edges(const record_t *record, edge_t *to)
{
    const int size = record->engine->env.bootstrap->size;
    uint32_t count = 0;

    for (int peer = 0; peer <= size; peer++) {
        const edge_t *edge = &record->edges[peer];
        if (!edge->messages && !edge->late && !edge->collective && !edge->accesses)
            continue;
        if (to) {
            to[count] = *edge;
            to[count].peer = peer < size ? peer : OTHER_JOB;
        }
        count++;
    }
    return count;
}

part_t *record_pack(const record_t *record)
{
    part_t *part = malloc(part_size(list_figures(record, NULL), list_edges(record, NULL)));

    if (!part)
        return NULL;
    part->wall = loop_now(&record->engine->loop) - record->began;
    part->dropped = record->trace.dropped;
    memcpy(part->counters, record->engine->loop.counters, sizeof part->counters);
    part->figure_count = list_figures(record, part->figures);
    part->edge_count = list_edges(record, part_edges(part));
    return part;
}
