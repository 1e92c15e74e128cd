/* Which members form which teams. Every member works it out for itself, from the same facts. */
#include <stdlib.h>

#include "coll/hier/tree.h"

enum {
    BLOCK_MIN = 4 /* smaller blocks are not worth splitting a node for */
};

/* The largest power of two such that the group falls into blocks of that many ranks, each on one host. */
static int largest_block(const uint64_t *hosts, int size)
{
    int block = MIN(size & -size, SLOTS_MEMBERS);

    for (int rank = 1; rank < size; rank++)
        if (!hosts[rank] || hosts[rank] != hosts[rank - 1])
            block = MIN(block, rank & -rank);
    return block;
}

/* A team for each host, or more where it has too many members. */
static bool team_by_host(tree_layout_t *layout, const uint64_t *hosts, int size)
{
    int *sizes = layout->leaders; /* which are chosen later */
    map_t filling = {0};
    bool complete = true;

    for (int rank = 0; rank < size && complete; rank++) {
        int *team = hosts[rank] ? map_get(&filling, hosts[rank]) : NULL;

        if (!team || *team == SLOTS_MEMBERS) {
            team = &sizes[layout->teams++];
            *team = 0;
            complete = !hosts[rank] || map_put(&filling, hosts[rank], team);
        }
        ++*team;
        layout->team_of[rank] = (int)(team - sizes);
    }
    map_destroy(&filling);
    return complete;
}

bool tree_layout_make(tree_layout_t *layout, const uint64_t *hosts, int size, int rank)
{
    const int block = largest_block(hosts, size);

    *layout = (tree_layout_t){.team_of = calloc((size_t)size, sizeof(int)),
                              .leaders = calloc((size_t)size, sizeof(int)),
                              .keeps_order = true};
    if (!layout->team_of || !layout->leaders || !team_by_host(layout, hosts, size))
        return false;
    /* Such blocks are whole subtrees in the common order, so a few more leaders buy the same bits for floats. */
    if (layout->teams > 1 && (block >= BLOCK_MIN || layout->teams == size / block)) {
        layout->teams = size / block;
        for (int member = 0; member < size; member++)
            layout->team_of[member] = member / block;
    } else {
        layout->keeps_order = layout->teams == 1;
    }
    for (int member = 0, led = 0; member < size; member++) {
        if (layout->team_of[member] == led)
            layout->leaders[led++] = member;
        if (member == rank)
            layout->rank = layout->size;
        if (layout->team_of[member] == layout->team_of[rank])
            layout->members[layout->size++] = member;
    }
    return true;
}

void tree_layout_destroy(tree_layout_t *layout)
{
    free(layout->team_of);
    free(layout->leaders);
}
