#include "coll/hier/layout.h"

#include <stdlib.h>

enum {
    BLOCK_MIN = 4, /* smaller blocks are not worth splitting a domain for */
    BY_HOST = TOPOLOGY_LEVELS
};

typedef enum {
    BUILD_HOSTS_ONLY,
    BUILD_DOMAINS,
    BUILD_IN_ORDER /* by domains, as far as that keeps the order of reduction */
} build_mode_t;

/* A layout in the making. The arrays have an entry for each member of layout->top. */
typedef struct {
    tree_layout_t *layout;
    const location_t *locations;
    int size, rank;
    uint64_t *keys; /* equal for those in one domain; 0 for one that is in none */
    int *team_of, *sizes;
    bool failed;
} builder_t;

/* A team for each domain, or more where it has too many members. Returns their number. */
static int partition(builder_t *builder, int level)
{
    map_t filling = {0};
    int teams = 0;

    for (int i = 0; i < builder->layout->top_size; i++) {
        const location_t *location = &builder->locations[builder->layout->top[i]];
        const uint32_t domain = level == BY_HOST ? 1 : location->domains[level];
        const uint64_t key = builder->keys[i] = location->host && domain ? hash_mix(location->host, domain) : 0;
        int *size = key ? map_get(&filling, key) : NULL;

        if (!size || *size == SLOTS_MEMBERS) {
            size = &builder->sizes[teams++];
            *size = 0;
            builder->failed |= key && !map_put(&filling, key, size);
        }
        ++*size;
        builder->team_of[i] = (int)(size - builder->sizes);
    }
    map_destroy(&filling);
    return teams;
}

/* The largest power of two such that the members fall into blocks of that many, each in one domain. Such blocks are
 * whole subtrees in the common order of reduction. */
static int largest_block(const uint64_t *keys, int count)
{
    int block = MIN(count & -count, SLOTS_MEMBERS);

    for (int i = 1; i < count; i++)
        if (!keys[i] || keys[i] != keys[i - 1])
            block = MIN(block, i & -i);
    return block;
}

/* Makes a level of the latest partition, or of blocks where a few more teams keep the order. If `strict`, it makes
 * none that breaks the order. False if it made none. */
static bool add_level(builder_t *builder, int teams, bool strict)
{
    tree_layout_t *layout = builder->layout;
    const int count = layout->top_size, block = largest_block(builder->keys, count),
              own = layout->top_of[builder->rank];
    layout_team_t *team = &layout->teams[layout->levels];

    if (layout->keeps_order && (strict || block >= BLOCK_MIN || teams == count / block)) {
        teams = count / block;
        for (int i = 0; i < count; i++)
            builder->team_of[i] = i / block;
    } else if (teams < count) {
        layout->keeps_order = false;
    }
    if (teams == count)
        return false;
    const bool member = layout->top[own] == builder->rank;
    layout->levels++;
    layout->depth += member;
    layout->top_size = 0;
    for (int i = 0; i < count; i++) {
        if (member && i == own)
            team->rank = team->size;
        if (member && builder->team_of[i] == builder->team_of[own])
            team->members[team->size++] = layout->top[i];
        if (builder->team_of[i] == layout->top_size)
            layout->top[layout->top_size++] = layout->top[i];
    }
    for (int rank = 0; rank < builder->size; rank++)
        layout->top_of[rank] = builder->team_of[layout->top_of[rank]];
    return true;
}

static bool is_crowded(const builder_t *builder, int teams)
{
    for (int team = 0; team < teams; team++)
        if (builder->sizes[team] > LAYOUT_UNSPLIT)
            return true;
    return false;
}

static void build(builder_t *builder, build_mode_t mode)
{
    const bool strict = mode == BUILD_IN_ORDER;
    tree_layout_t *layout = builder->layout;

    *layout =
        (tree_layout_t){.keeps_order = true, .top_size = builder->size, .top = layout->top, .top_of = layout->top_of};
    for (int rank = 0; rank < builder->size; rank++)
        layout->top[rank] = layout->top_of[rank] = rank;
    int by_host = partition(builder, BY_HOST);
    layout->one_team = by_host == 1;
    for (int level = 0; mode != BUILD_HOSTS_ONLY && level < BY_HOST && is_crowded(builder, by_host); level++) {
        const int teams = partition(builder, level);

        /* A level must divide some host, and at least halve the members. */
        if (teams > by_host && 2 * teams <= layout->top_size &&
            (!strict || largest_block(builder->keys, layout->top_size) >= BLOCK_MIN))
            add_level(builder, teams, strict);
        by_host = partition(builder, BY_HOST);
    }
    /* Once a host has been gathered in order, several leaders on it are better than losing the order. */
    for (bool again = strict; by_host > 1 && layout->levels < LAYOUT_LEVELS && add_level(builder, by_host, again);
         again = true)
        by_host = partition(builder, BY_HOST);
    layout->top_is_team = by_host == 1;
}

bool tree_layout_make(tree_layout_t *layout, const location_t *locations, int size, int rank)
{
    builder_t builder = {layout,
                         locations,
                         size,
                         rank,
                         .keys = calloc((size_t)size, sizeof(uint64_t)),
                         .team_of = calloc((size_t)size, sizeof(int)),
                         .sizes = calloc((size_t)size, sizeof(int))};

    *layout = (tree_layout_t){.top = calloc((size_t)size, sizeof(int)), .top_of = calloc((size_t)size, sizeof(int))};
    builder.failed = !builder.keys || !builder.team_of || !builder.sizes || !layout->top || !layout->top_of;
    if (!builder.failed) {
        build(&builder, BUILD_DOMAINS);
        /* Without the order, floats would go by messages; that costs more than a level left out. */
        if (!layout->keeps_order && !layout->one_team) {
            build(&builder, BUILD_HOSTS_ONLY);
            build(&builder, layout->keeps_order ? BUILD_IN_ORDER : BUILD_DOMAINS);
        }
    }
    free(builder.keys);
    free(builder.team_of);
    free(builder.sizes);
    return !builder.failed;
}

void tree_layout_destroy(tree_layout_t *layout)
{
    free(layout->top);
    free(layout->top_of);
}
