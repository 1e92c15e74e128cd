/* A part is one rank's share of the profile, as it travels to the rank that reports: a header, its figures, and then
 * its edges. Times are in nanoseconds. */
#ifndef PROFILE_PART_H
#define PROFILE_PART_H

#include "base/limits.h"
#include "base/util.h"
#include "proto/loop/counters.h"

enum {
    FIGURE_NAME = LIMIT_GROUP_NAME,
    SIZE_CLASSES = 8,
    OTHER_JOB = -1 /* in place of a world rank */
};

typedef enum {
    FIGURE_CALL, /* of one name and size class, which is its `id` */
    FIGURE_GROUP,
    FIGURE_LANE,
    FIGURE_KINDS
} figure_kind_t;

typedef struct {
    uint64_t kind, id;
    uint64_t count; /* calls, a group's collectives, or a lane's failures */
    uint64_t bytes;
    uint64_t time, late, polling; /* `time` includes the other two */
    char name[FIGURE_NAME];
} figure_t;

/* What a rank has sent to one peer, and how long it has waited for it. */
typedef struct {
    int64_t peer;
    uint64_t messages, bytes, late;
    uint64_t collective;              /* bytes that collectives gave it through shared memory */
    uint64_t accesses, written, read; /* to its regions */
} edge_t;

typedef struct {
    uint64_t wall;    /* from init to finalize */
    uint64_t dropped; /* events for which its trace had no room */
    uint32_t figure_count, edge_count;
    uint64_t counters[COUNTERS];
    figure_t figures[];
} part_t;

static inline size_t part_size(size_t figures, size_t edges)
{
    return sizeof(part_t) + figures * sizeof(figure_t) + edges * sizeof(edge_t);
}

static inline edge_t *part_edges(const part_t *part)
{
    return (edge_t *)(void *)(part->figures + part->figure_count);
}

/* Class 0 is for no bytes. The next ends at 64, each further one is 16 times as wide, and the last has no end. */
static inline unsigned size_class_of(uint64_t bytes)
{
    return bytes <= 64 ? bytes != 0 : MIN((unsigned)(65 - __builtin_clzll(bytes - 1)) / 4, SIZE_CLASSES - 1U);
}

static inline uint64_t size_class_max(uint64_t size_class)
{
    return size_class ? (uint64_t)4 << 4 * size_class : 0;
}

#endif
