/* What processes on one node share: segments of memory, and a doorbell each that wakes its owner. */
#ifndef TRANSPORT_HOST_H
#define TRANSPORT_HOST_H

#include <comm/status.h>

#include "base/util.h"

typedef struct {
    void *base; /* aligned to a page */
    size_t length;
    uint64_t name; /* what another process attaches by; it may be reused once the segment is gone */
} segment_t;

/* What others need to read a process's memory. Its id means nothing in another PID namespace, and may be reused, so a
 * read also checks that the process keeps `stamp` at `stamp_address`. */
typedef struct {
    uint64_t pid, stamp, stamp_address;
} process_t;

typedef struct host host_t;

/* Failures set the thread's error line. */
typedef struct {
    /* Zeroed memory whose pages cost nothing until touched. It lasts until all have detached or died.
     * A `sparse` one is not expected to fill, and is kept from forked children and core dumps. */
    comm_status_t (*create)(host_t *host, size_t length, bool sparse, segment_t *segment);
    /* Needs no help from the creator. The caller checks that the contents are what it expected. */
    /* COMM_ERR_PEER_FAILED if nobody holds it any more. */
    comm_status_t (*attach)(host_t *host, uint64_t name, segment_t *segment);
    /* Keeps only these whole pages of an attached segment mapped, perhaps at another address. */
    void (*narrow)(host_t *host, segment_t *segment, size_t offset, size_t length);
    void (*detach)(host_t *host, segment_t *segment);
    /* Gives whole pages of a segment back to the system; they read as zeros afterwards. */
    void (*discard)(host_t *host, void *pages, size_t length);
    /* Wakes the owner of that doorbell. */
    void (*ring)(host_t *host, uint64_t doorbell);
    /* False once the owner of that doorbell has closed it or died. Wakes nobody. */
    bool (*alive)(host_t *host, uint64_t doorbell);
    /* Copies from another process, and leaves the error line alone. COMM_ERR_ACCESS if no read of it can succeed. After
     * any error `to` may hold anything. */
    comm_status_t (*read)(host_t *host, const process_t *process, uint64_t address, void *to, size_t length);
    /* Whether a debugger has that process stopped. */
    bool (*held)(host_t *host, const process_t *process);
} host_ops_t;

struct host {
    const host_ops_t *ops;
    uint64_t id;        /* equal for processes that can reach each other's segments and doorbells */
    uint64_t doorbell;  /* our own; never reused */
    size_t segment_max; /* others cannot attach a longer segment */
    process_t process;  /* our own */
};

/* Pages are at most this large on any supported system. */
#define HOST_PAGE (64 * KIB)

/* Where a process runs, for telling nodes apart without a launcher. */
typedef struct {
    uint64_t name;   /* equal for processes with one host name and one network stack */
    uint64_t memory; /* as host_t's id */
} host_place_t;

host_place_t host_locate(void);

/* The real node. */
comm_status_t host_open(host_t **host);
void host_close(host_t *host);
/* Lets the processes that our parent has started read our memory, where Yama would not. */
void host_allow_reads(void);
/* Readable once our doorbell has rung, until host_clear_doorbell. */
int host_fd(const host_t *host);
void host_clear_doorbell(host_t *host);
/* In a forked child: lets go of the doorbell, which would otherwise hide the parent's death. */
void host_disown(host_t *host);

#endif
