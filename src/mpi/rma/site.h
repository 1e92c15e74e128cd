/* A site: the target's side of one access, checked and put in libcomm's terms. */
#ifndef MPI_RMA_SITE_H
#define MPI_RMA_SITE_H

#include "mpi/rma/window.h"

typedef struct {
    window_t *win;
    int rank;
    MPI_Aint disp;
    MPI_Count count;
    const datatype_t *type;

    /* From site_find. */
    size_t length; /* when packed; 0 if there is nothing to do */
    size_t offset; /* of its lowest byte in the region, */
    ptrdiff_t low; /* which has this displacement in the type */
    char *base;    /* of the region, if that is mapped */
    const comm_key_t *key;
    comm_key_t attached;
} site_t;

/* The short path, for `count` of one type on both sides. False unless that is a block in an open epoch, and in range.
 */
static ALWAYS_INLINE bool site_is_plain(const window_t *win, int rank, MPI_Aint disp, MPI_Count count,
                                        const datatype_t *type, size_t *offset, size_t *length)
{
    if (UNLIKELY((unsigned)rank >= (unsigned)win->size))
        return false;
    const target_t *target = &win->targets[rank];
    return LIKELY(type->committed && type->contiguous && !type->true_lb && window_is_open(win, target) &&
                  !__builtin_mul_overflow((size_t)disp, target->unit, offset) &&
                  !__builtin_mul_overflow((size_t)count, (size_t)type->size, length) && *length - 1 < target->size &&
                  *offset <= target->size - *length && atomic_load_explicit(&target->probed, memory_order_acquire));
}

/* Checks the first five members and the epoch, and fills in the rest. */
int site_find(site_t *site);

/* Carries out an access on as many of the site's first bytes as its data has. The two types are those that its data
 * uses, or NULL. With `waits` it is complete on return. */
int site_access(const site_t *site, comm_access_t *access, const datatype_t *one, const datatype_t *other, bool waits,
                form_t form);

/* Ends a call whose access is complete. */
int site_done(form_t form);

#endif
