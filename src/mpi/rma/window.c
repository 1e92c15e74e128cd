/* Making and freeing the four kinds of window. */
#include "mpi/rma/window.h"

#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/comm/communicator.h"

label_t window_label(const window_t *win)
{
    return name_or(win->name, win->unnamed.text);
}

int window_bad_rank(const window_t *win, int rank, const char *name)
{
    return error_make(MPI_ERR_RANK, "%s is %d, and %s has %d ranks", name, rank, window_label(win).text, win->size);
}

char *window_map(window_t *win, int rank)
{
    target_t *target = &win->targets[rank];
    const unsigned access = WINDOW_RIGHTS | (win->flavor == MPI_WIN_FLAVOR_SHARED ? COMM_ACCESS_ANY_LANE : 0);
    void *base;

    if (target->probed)
        return target->base;
    /* Threads that come at once get the same address, and only one keeps its mapping. */
    if (!win->dynamic && comm_region_map(layer_context, &win->offers[rank].memory, access, &base, NULL) == COMM_OK &&
        (!base || atomic_exchange(&target->base, base)))
        comm_region_unmap(layer_context, base);
    target->probed = true;
    return target->base;
}

static void destroy(object_t *object)
{
    window_t *win = (window_t *)object;

    attributes_discard(&win->attributes);
    object_release(win->subject.errhandler);
    object_release(win->hints);
    pthread_mutex_destroy(&win->locking);
    pthread_mutex_destroy(&win->finding);
    free(win);
}

/* Unless the ranks have met first, another may still store through its mapping, so the memory is not used again. */
static void tear_down(window_t *win, bool met)
{
    for (int rank = 0; win->targets && rank < win->size; rank++)
        if (win->targets[rank].base)
            comm_region_unmap(layer_context, win->targets[rank].base);
    for (int i = 0; i < win->region_count; i++)
        comm_region_deregister(win->regions[i]);
    if (win->lock_region)
        comm_region_deregister(win->lock_region);
    directory_destroy(win);
    comm_free(layer_context, win->lock_memory);
    comm_free(layer_context, met ? win->allocated : NULL);
    if (win->group)
        comm_group_release(win->group);
    free(win->regions);
    free(win->targets);
    free(win->offers);
    win->group = NULL;
    win->size = 0;
    object_release(win);
}

static int allocate(window_t *win, size_t size, size_t alignment, char **base)
{
    const int code = error_check(comm_alloc(layer_context, size + alignment, &win->allocated));

    *base = nest_address(win->allocated, (ptrdiff_t)(-(uintptr_t)win->allocated % alignment));
    return code;
}

static int expose(window_t *win, void *base, size_t size, offer_t *offer)
{
    comm_region_t **region = &win->regions[win->region_count];
    const int code = error_check(comm_region_register(layer_context, base, size, window_rights(offer), region));

    if (code == MPI_SUCCESS) {
        offer->memory = comm_region_key(*region);
        win->region_count++;
    }
    return code;
}

/* The local part. A shared window gets its memory later. */
static int prepare(window_t *win, info_t *info, offer_t *offer, size_t *alignment)
{
    size_t size = (size_t)offer->size;

    if (offer->size < 0)
        return error_make(MPI_ERR_SIZE, "size is %lld", (long long)offer->size);
    if (offer->unit <= 0)
        return error_make(MPI_ERR_DISP, "disp_unit is %lld", (long long)offer->unit);
    if (win->flavor == MPI_WIN_FLAVOR_CREATE && !win->base && size)
        return error_make(MPI_ERR_ARG, "base is NULL");
    int code = window_take_hints(win, info, &offer->flags, alignment);
    if (code == MPI_SUCCESS)
        code = error_check(comm_alloc(layer_context, 1, &win->lock_memory));
    if (code == MPI_SUCCESS)
        code = error_check(comm_region_register(layer_context, win->lock_memory, 1, WINDOW_RIGHTS, &win->lock_region));
    offer->lock = comm_region_key(win->lock_region);
    if (code != MPI_SUCCESS || win->flavor == MPI_WIN_FLAVOR_SHARED)
        return code;
    if (win->flavor == MPI_WIN_FLAVOR_ALLOCATE)
        code = allocate(win, size, *alignment, (char **)&win->base);
    void *base = win->base;
    if (win->dynamic)
        code = directory_create(win, &base, &size);
    return code == MPI_SUCCESS ? expose(win, base, size, offer) : code;
}

static int32_t class_of(int code)
{
    return code == MPI_SUCCESS ? code : error_class(code);
}

/* `code` is our own part's. All ranks fail if any has. */
static int judge_offers(const window_t *win, comm_status_t exchanged, int code)
{
    if (code == MPI_SUCCESS)
        code = error_check(exchanged);
    for (int rank = 0; code == MPI_SUCCESS && rank < win->size; rank++)
        if (win->offers[rank].error_class != MPI_SUCCESS)
            code = error_make(win->offers[rank].error_class, "rank %d of %s could not make its part", rank,
                              window_label(win).text);
    return code;
}

static int swap_offers(window_t *win, offer_t offer, int code)
{
    offer.error_class = class_of(code);
    return judge_offers(win, comm_allgather(win->group, &offer, win->offers, sizeof offer), code);
}

/* Allocates for `count` ranks from `first` on. Each gets a region, so that accumulates to two never wait for each
 * other.
 */
static int carve(window_t *win, int first, int count, size_t alignment)
{
    offer_t *offers = &win->offers[first];
    ptrdiff_t total = 0;
    char *base;

    for (int i = 0; i < count; i++)
        if (__builtin_add_overflow(total, offers[i].size, &total))
            return error_no_memory();
    int code = allocate(win, (size_t)total, alignment, &base);
    for (int i = 0; code == MPI_SUCCESS && i < count; base += offers[i++].size)
        code = expose(win, base, (size_t)offers[i].size, &offers[i]);
    return code;
}

static int share(window_t *win, size_t alignment)
{
    int code = MPI_SUCCESS;

    if (window_is_one_piece(win)) {
        if (win->rank == 0)
            win->offers[0].error_class = class_of(code = carve(win, 0, win->size, alignment));
        code = judge_offers(win, comm_bcast(win->group, win->offers, (size_t)win->size * sizeof(offer_t), 0), code);
    } else {
        code = carve(win, win->rank, 1, alignment);
        code = swap_offers(win, win->offers[win->rank], code);
    }
    if (code != MPI_SUCCESS)
        return code;
    int32_t mapped = true, all_mapped;
    for (int rank = 0; mapped && rank < win->size; rank++)
        mapped = window_map(win, rank) != NULL;
    win->base = win->targets[win->rank].base;
    code = error_check(comm_allreduce(win->group, &mapped, &all_mapped, 1, COMM_INT32, COMM_LAND));
    return code != MPI_SUCCESS || all_mapped ? code
                                             : error_make(MPI_ERR_RMA_SHARED, "the ranks of comm share no memory");
}

/* `baseptr` is for the kinds that allocate. */
static int make(int flavor, void *base, MPI_Aint size, MPI_Count unit, info_t *info, communicator_t *comm,
                void *baseptr, window_t **made)
{
    const bool allocates = flavor == MPI_WIN_FLAVOR_ALLOCATE || flavor == MPI_WIN_FLAVOR_SHARED;
    offer_t offer = {.size = size, .unit = unit};
    size_t alignment = 1;

    if (comm->inter)
        return communicator_check_intra(comm, "comm");
    if (allocates && !baseptr)
        return argument_pointer(false, "baseptr");
    window_t *win = object_create(KIND_WIN, sizeof *win, destroy);
    if (!win)
        return error_no_memory();
    pthread_mutex_init(&win->locking, NULL);
    pthread_mutex_init(&win->finding, NULL);
    win->rank = comm->rank;
    win->size = comm->size;
    win->dynamic = flavor == MPI_WIN_FLAVOR_DYNAMIC;
    win->session = comm->session;
    win->base = base;
    win->bytes = size;
    win->unit = argument_narrow(unit);
    win->flavor = flavor;
    win->model = MPI_WIN_UNIFIED;
    win->targets = calloc((size_t)win->size, sizeof *win->targets);
    win->offers = calloc((size_t)win->size, sizeof *win->offers);
    win->regions = calloc(flavor == MPI_WIN_FLAVOR_SHARED ? (size_t)win->size : 1, sizeof(comm_region_t *));
    if (!win->targets || !win->offers || !win->regions) {
        tear_down(win, true);
        return error_no_memory();
    }
    int code = error_check(comm_group_dup(comm->native, &win->group));
    if (code == MPI_SUCCESS) {
        snprintf(win->unnamed.text, sizeof win->unnamed.text, "window %u on %.64s", ++comm->windows,
                 name_or(comm->name, "a communicator").text);
        comm_group_set_name(win->group, win->unnamed.text);
        code = prepare(win, info, &offer, &alignment);
        code = swap_offers(win, offer, code);
    }
    if (code == MPI_SUCCESS && flavor == MPI_WIN_FLAVOR_SHARED)
        code = share(win, alignment);
    if (code != MPI_SUCCESS) {
        tear_down(win, true);
        return code;
    }
    for (int rank = 0; rank < win->size; rank++) {
        win->targets[rank].size = (size_t)win->offers[rank].size;
        win->targets[rank].unit = (size_t)win->offers[rank].unit;
    }
    if (allocates)
        memcpy(baseptr, &win->base, sizeof win->base);
    *made = win;
    return MPI_SUCCESS;
}

int mpi_win_create(void *base, MPI_Aint size, MPI_Count disp_unit, info_t *info, communicator_t *comm, window_t **win)
{
    return make(MPI_WIN_FLAVOR_CREATE, base, size, disp_unit, info, comm, NULL, win);
}

int mpi_win_allocate(MPI_Aint size, MPI_Count disp_unit, info_t *info, communicator_t *comm, void *baseptr,
                     window_t **win)
{
    return make(MPI_WIN_FLAVOR_ALLOCATE, NULL, size, disp_unit, info, comm, baseptr, win);
}

int mpi_win_allocate_shared(MPI_Aint size, MPI_Count disp_unit, info_t *info, communicator_t *comm, void *baseptr,
                            window_t **win)
{
    return make(MPI_WIN_FLAVOR_SHARED, NULL, size, disp_unit, info, comm, baseptr, win);
}

int mpi_win_create_dynamic(info_t *info, communicator_t *comm, window_t **win)
{
    return make(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm, NULL, win);
}

/* After a rank's failure the window is freed all the same. */
int mpi_win_free(window_t *win)
{
    int code = win->group ? window_check_idle(win) : error_make(MPI_ERR_WIN, "win has been freed already");

    if (code != MPI_SUCCESS || (code = attributes_clear(&win->subject.object, &win->attributes)) != MPI_SUCCESS)
        return code;
    code = error_check(comm_barrier(win->group));
    if (code != MPI_SUCCESS)
        call_raise_on(&win->subject);
    tear_down(win, code == MPI_SUCCESS);
    return code;
}
