/* A site: the target's side of one access, checked and put in libcomm's terms. */
#ifndef MPI_RMA_SITE_H
#define MPI_RMA_SITE_H

#include <string.h>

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
    attachment_t attached; /* in a dynamic window, the one that has its lowest byte */
    bool straddles;        /* that one does not have them all */
} site_t;

/* These two go member by member. For an initializer this long GCC emits `rep stos`, which takes as long as a put. */
static inline void site_init(site_t *site, window_t *win, int rank, MPI_Aint disp, MPI_Count count,
                             const datatype_t *type)
{
    site->win = win;
    site->rank = rank;
    site->disp = disp;
    site->count = count;
    site->type = type;
}

static ALWAYS_INLINE void access_init(comm_access_t *access, comm_action_t action, comm_type_t type, size_t offset)
{
    access->action = action;
    access->type = type;
    access->op = COMM_SUM;
    access->flags = COMM_PAIRS_UNPADDED | COMM_AMONG_ACCUMULATES;
    access->offset = offset;
    access->blocks = NULL;
    access->block_count = 0;
    access->operand = access->result = (comm_data_t){0};
    access->expected = 0;
    memset(access->reserved, 0, sizeof access->reserved);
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
