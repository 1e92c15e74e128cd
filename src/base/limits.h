/* The library's limits. Past one, a call gives COMM_ERR_LIMIT. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

enum {
    LIMIT_RANKS = 1 << 24,         /* members of a group */
    LIMIT_GROUPS = 1 << 18,        /* groups alive at once in a context */
    LIMIT_LANES = 8,               /* network lanes to a peer, and devices of a context */
    LIMIT_REQUESTS = 1 << 22,      /* outstanding requests of a context */
    LIMIT_LOCAL_GUESTS = 256,      /* peers on this node from other jobs, at once */
    LIMIT_SETTINGS_FILE = 1 << 20, /* bytes */
    LIMIT_GROUP_NAME = 96,         /* bytes, with the terminator; a longer name is cut */
    LIMIT_DEVICE_NAME = 32         /* bytes, with the terminator */
};

#endif
