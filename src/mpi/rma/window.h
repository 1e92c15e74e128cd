/*
 * Windows. Each rank's memory is one of libcomm's regions, and a second region, which every rank of the node can map,
 * carries its lock. Where the memory itself can be mapped, a put or get is a copy. All else is one of libcomm's
 * accesses, left to a flush.
 */
#ifndef MPI_RMA_WINDOW_H
#define MPI_RMA_WINDOW_H

#include "mpi/attr/attribute.h"
#include "mpi/base/name.h"
#include "mpi/datatype/datatype.h"

#define WINDOW_RIGHTS (COMM_ACCESS_READ | COMM_ACCESS_WRITE)

/* What each rank tells the others as a window is made. */
typedef struct {
    comm_key_t memory; /* of a dynamic window, its directory */
    comm_key_t lock;
    int64_t size, unit;
    int32_t error_class; /* MPI_SUCCESS, unless it could not do its part */
    int32_t flags;
} offer_t;

enum {
    OFFER_APART = 1,      /* the hint alloc_shared_noncontig */
    OFFER_NIC_ATOMICS = 2 /* the hint comm_nic_atomics */
};

/* What its regions are registered with. */
static inline unsigned window_rights(const offer_t *offer)
{
    return WINDOW_RIGHTS | (offer->flags & OFFER_NIC_ATOMICS ? COMM_ACCESS_NIC_ATOMICS : 0);
}

/* The access epoch of the window. */
typedef enum {
    EPOCH_NONE,
    EPOCH_MAY_FENCE, /* a fence has come, and starts an epoch if an access follows */
    EPOCH_FENCE,
    EPOCH_START,
    EPOCH_LOCK,
    EPOCH_LOCK_ALL
} epoch_t;

/* What any epoch but a fence's means for one target. */
typedef enum {
    TARGET_CLOSED,
    TARGET_LOCKING,
    TARGET_OPEN,
    TARGET_LOCKED
} target_state_t;

typedef struct {
    char *_Atomic base; /* its memory, if that is mapped here */
    size_t size, unit;
    _Atomic uint8_t state;
    _Atomic bool probed;              /* `base` is final */
    _Atomic uint32_t issued, flushed; /* count accesses, and those that a flush has covered */
    struct kept *kept;                /* datatypes that they use; under the layer's lock */
    struct attachments *attachments;  /* what we know of its directory; see dynamic.c */
} target_t;

struct window {
    subject_t subject;
    int rank, size;
    target_t *targets;
    _Atomic uint8_t epoch;
    bool dynamic;
    _Atomic uint32_t issued, flushed; /* over all targets */

    comm_group_t *group; /* its own; NULL once it is freed */
    handle_t session;
    offer_t *offers;
    int locks;      /* targets in an EPOCH_LOCK */
    bool unchecked; /* an EPOCH_LOCK_ALL has MPI_MODE_NOCHECK */
    int *started;   /* the targets of an EPOCH_START */
    int started_count;
    comm_request_t **posted; /* in an exposure epoch, a receive for each origin's end; otherwise NULL */
    int posted_count;
    /* Held across waits for other ranks, so not the layer's: for a lock of an EPOCH_LOCK_ALL, and for a directory. */
    pthread_mutex_t locking, finding;

    void *allocated, *lock_memory; /* from comm_alloc */
    comm_region_t *lock_region, **regions;
    int region_count;
    struct directory *directory;

    /* The values of its predefined attributes. */
    void *base;
    MPI_Aint bytes;
    int unit, flavor, model;

    attributes_t attributes;
    info_t *hints;
    char name[MPI_MAX_OBJECT_NAME];
    label_t unnamed; /* what messages call it while it has no name */
};

/* ---- window.c ---- */

/* Rank 0's hints count for a shared window, and in one piece all its memory is rank 0's. */
static inline bool window_is_one_piece(const window_t *win)
{
    return win->flavor == MPI_WIN_FLAVOR_SHARED && !(win->offers[0].flags & OFFER_APART);
}

/* The target's memory in this process, or NULL. The first call finds out. */
char *window_map(window_t *win, int rank);
COLD label_t window_label(const window_t *win);
COLD int window_bad_rank(const window_t *win, int rank, const char *name);

static inline int window_check_rank(const window_t *win, int rank, const char *name)
{
    return LIKELY((unsigned)rank < (unsigned)win->size) ? MPI_SUCCESS : window_bad_rank(win, rank, name);
}

/* ---- inquiry.c ---- */

/* Gives a new window its hints. `flags` gets those that go in its offer. */
int window_take_hints(window_t *win, info_t *info, int32_t *flags, size_t *alignment);
/* As attribute_get, with the predefined attributes too. */
int window_get_attribute(window_t *win, int keyval, void *value, int *flag, attribute_form_t form);
bool window_keyval_is_predefined(int keyval);

/* ---- epoch.c ---- */

static inline bool window_is_open(const window_t *win, const target_t *target)
{
    return atomic_load_explicit(&target->state, memory_order_acquire) >= TARGET_OPEN ||
           atomic_load_explicit(&win->epoch, memory_order_relaxed) == EPOCH_FENCE;
}

/* For an access to a target that is not open: takes the step that its epoch has put off, or errors. */
int window_open(window_t *win, int rank);
/* Errors if the window has an epoch that has yet to be ended. */
int window_check_idle(const window_t *win);

/* ---- flush.c ---- */

/* A full fence. GCC's is a locked instruction on the top of the stack, which then holds up the return. */
static inline void window_fence_stores(void)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
    __asm__ volatile("lock orl $0, -64(%%rsp)" : : : "memory", "cc");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* An access has been started that only a flush completes. It uses up to two datatypes; either may be NULL. */
int window_note_access(window_t *win, int rank, const datatype_t *one, const datatype_t *other);
int window_flush(window_t *win, int rank);
int window_flush_all(window_t *win);
/* For calls that a program may spin on, and that need not enter libcomm: makes progress now and then. */
void window_poll(void);

/* ---- dynamic.c ---- */

typedef struct {
    uint64_t base, size;
    comm_key_t key;
} attachment_t;

/* Makes an empty directory, and gives the bytes that other ranks read. */
int directory_create(window_t *win, void **header, size_t *length);
void directory_destroy(window_t *win);
/* What that rank has attached at an address. */
int directory_find(window_t *win, int rank, size_t address, attachment_t *attachment);

#endif
