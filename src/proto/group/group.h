/*
 * Group membership. A group's id is derived from its parent's and never reused. In the call that creates the group,
 * each member makes it before it lets any other finish, and fills in the members later. Frames therefore never come
 * before their group, and one for an unknown id is for a freed group.
 */
#ifndef PROTO_GROUP_GROUP_H
#define PROTO_GROUP_GROUP_H

#include "proto/match/match.h"
#include "proto/peer/peer.h"

/* What we know of a member that we have dealt with. */
typedef struct {
    peer_t *peer;      /* NULL until first use */
    int8_t status;     /* COMM_OK, or the error of operations that need it */
    bool watching;     /* we have asked to hear when it frees the group */
    bool acknowledged; /* the program knows that it has failed */
    bool ready;        /* watching, with no error on it or on the group */
} member_t;

static inline bool member_failed(const member_t *member)
{
    return member && member->status != COMM_OK && member->status != COMM_ERR_PEER_CLOSED;
}

enum {
    MEMBER_PAGE_SHIFT = 6,
    MEMBER_PAGE = 1 << MEMBER_PAGE_SHIFT
};

typedef enum {
    GROUP_WORLD,
    GROUP_SELF,
    GROUP_SPLIT,
    GROUP_DUP,
    GROUP_SHRINK,
    GROUP_JOIN,
    GROUP_SUBSET
} group_origin_t;

typedef struct engine engine_t;

/* How the rest of the protocol hears of groups: `changed` comes before the observers' call, and `freed` after. */
typedef struct {
    void (*changed)(comm_group_t *group);
    void (*freed)(comm_group_t *group);
} group_events_t;

/* How a layer above hears of groups. Any callback may be NULL. */
typedef struct observer {
    list_t link;
    /* A member has failed or closed, or the group was revoked. */
    void (*group_changed)(struct observer *observer, comm_group_t *group);
    /* Whether it has an operation pending on the group. */
    bool (*uses_group)(const struct observer *observer, const comm_group_t *group);
    /* The group is about to go: end what is pending on it, and let go of it. Finalize frees every group. */
    void (*group_freed)(struct observer *observer, comm_group_t *group);
    /* The engine is about to go, and all groups and peers have. */
    void (*destroyed)(struct observer *observer);
} observer_t;

/* All the groups of an engine. */
typedef struct {
    comm_group_t *recent; /* the last that was looked up */
    engine_t *engine;
    peers_t *peers;
    const group_events_t *events;
    comm_group_t *world, *alone;
    map_t by_id;
    list_t all, observers;
    list_t joined;   /* those with members of other jobs */
    list_t released; /* those that go as soon as nothing is pending on them */
    alarm_t sweep;   /* looks at those */
    comm_words_t words;
} groups_t;

struct comm_group {
    engine_t *engine; /* opaque here; the layers above find their context by it */
    uint64_t id;
    int rank, size;   /* size is 0 until the members are known */
    member_t **pages; /* made as members are used */
    matcher_t matchers[SPACES];

    groups_t *groups;
    uint64_t job;       /* our own */
    proc_t *procs;      /* NULL for the ranks of our own job in order */
    int *ranks;         /* with `procs`: a hash table that finds the rank of each */
    uint64_t creations; /* groups made from this one */
    uint64_t subsets;   /* ids that we have chosen for groups of some of its members */
    int foreign;        /* members of other jobs, which it holds */
    bool revoked;
    bool wildcard_used;                 /* a wildcard receive has waited on it */
    int failed, unacknowledged, closed; /* numbers of members */
    int gone_after;                     /* so many members after us are known to be gone */
    proc_t *watchers;                   /* who wants to hear when we free it */
    size_t watcher_count;
    list_t sibling, joined, released;
    char name[LIMIT_GROUP_NAME]; /* printable; empty if it has none */

    struct {
        list_t messages; /* pending sends, and receives that have met an RTS */
        task_t *inbox;   /* started for each unexpected message in SPACE_ACTIVE; NULL until there is a handler */
        bool refusing;   /* see tags_refuse_offers */
    } tag;
    struct {
        int successor, told_revoked; /* how many members after us the one is that has our notices of either kind */
    } ft;
    struct coll_group *coll; /* the layers above keep their state here */
    struct recovery_group *recovery;
};

static inline uint64_t group_derive_id(uint64_t parent, group_origin_t origin, uint64_t sequence, uint64_t color)
{
    return hash_mix(hash_mix(hash_mix(parent, origin), sequence), color);
}

/* A group with no members yet, which holds the messages that come for it. Failures set the thread's error line. */
comm_status_t group_create(groups_t *groups, uint64_t id, comm_group_t **group);
/* Copies `procs`, which includes this process; NULL stands for the whole job. */
comm_status_t group_set_members(comm_group_t *group, const proc_t *procs, int size);
/* Cancels what is pending, tells the members that asked, and frees it. Not from inside a request's callback. */
void group_free(comm_group_t *group);
/* Frees it once nothing is pending on it, which may be now. */
void group_release(comm_group_t *group);
/* Messages on the group, pending or later, end with COMM_ERR_REVOKED: here at once, and soon at every member. */
void group_revoke(comm_group_t *group);

comm_group_t *group_find(groups_t *groups, uint64_t id);

typedef struct {
    char text[LIMIT_GROUP_NAME];
} group_name_t;

/* What reports call it: its name, or else a text that is the same on every member. */
group_name_t group_name(const comm_group_t *group);

static inline proc_t group_proc(const comm_group_t *group, int rank)
{
    return group->procs ? group->procs[rank] : (proc_t){.job = group->job, .rank = rank};
}

/* The member's rank in our own job, or `foreign` if it belongs to another. */
static inline int group_world_rank(const comm_group_t *group, int rank, int foreign)
{
    const proc_t proc = group_proc(group, rank);

    return proc.job == group->job ? proc.rank : foreign;
}

/* COMM_NO_RANK if it is not a member. */
int group_rank_of(const comm_group_t *group, proc_t proc);

/* The member's record if it has one, else NULL. Every failed member has one. */
static inline member_t *group_peek(const comm_group_t *group, int rank)
{
    member_t *page = group->pages[rank >> MEMBER_PAGE_SHIFT];

    return page && page[rank & (MEMBER_PAGE - 1)].peer ? &page[rank & (MEMBER_PAGE - 1)] : NULL;
}

/* The member's record if it is known to be fit for messages, else NULL. */
static inline member_t *group_ready(const comm_group_t *group, int rank)
{
    member_t *page = group->pages[rank >> MEMBER_PAGE_SHIFT];

    return page && page[rank & (MEMBER_PAGE - 1)].ready ? &page[rank & (MEMBER_PAGE - 1)] : NULL;
}

/* The member's record; from here on its failure or closing shows in `status`. Contact follows in the next progress.
 * NULL when out of memory. */
member_t *group_contact(comm_group_t *group, int rank);
/* The lowest rank from `rank` on that has a record, or group->size. */
int group_next_known(const comm_group_t *group, int rank);
/* Wildcard receives stop failing on account of this failed member. */
void group_acknowledge(comm_group_t *group, int rank);

/* ---- For the engine ---- */

/* Marks a failed or leaving peer in every group. False if memory ran out on the way. */
bool groups_lose_peer(groups_t *groups, peer_t *peer);
/* COMM_OK, or why a wildcard receive that finds no message fails; `culprit` is then a failed member or COMM_NO_RANK. */
comm_status_t group_wildcard_status(const comm_group_t *group, int *culprit);
/* Watches one member that might still send, so that a wildcard receive learns when none is left. */
void group_watch_for_senders(comm_group_t *group);

void groups_init(groups_t *groups, engine_t *engine, peers_t *peers, const group_events_t *events);
/* Makes the world and the self group. */
comm_status_t groups_start(groups_t *groups);
void groups_free_all(groups_t *groups);
/* After that, and after the peers have gone. */
void groups_destroy(groups_t *groups);

static inline void groups_observe(groups_t *groups, observer_t *observer)
{
    list_append(&groups->observers, &observer->link);
}

#endif
