/*
 * Dynamic windows. Each attachment is a region, and a rank lists its own in a directory that the others read. The list
 * only grows until a detach starts a new generation. So an origin keeps a copy, checks the generation at each access,
 * and reads what is new only when its copy lacks an address. The lock of the directory's region guards the list.
 */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/rma/window.h"

typedef struct {
    _Atomic uint64_t generation;
    uint64_t count;
    comm_key_t list;
} header_t;

/* It and its list are from comm_alloc, so ranks on this node need no help to read them. */
typedef struct directory {
    header_t header;
    attachment_t *list;
    comm_region_t *list_region, **regions;
    size_t room;
} directory_t;

typedef struct attachments {
    uint64_t generation;
    size_t count;
    attachment_t list[];
} attachments_t;

int directory_create(window_t *win, void **header, size_t *length)
{
    const int code = error_check(comm_alloc(layer_context, sizeof(directory_t), header));

    if (code == MPI_SUCCESS)
        win->directory = memset(*header, 0, sizeof(directory_t));
    *length = sizeof(header_t);
    return code;
}

static void drop_list(const directory_t *directory)
{
    if (directory->list_region)
        comm_region_deregister(directory->list_region);
    comm_free(layer_context, directory->list);
}

void directory_destroy(window_t *win)
{
    directory_t *directory = win->directory;

    if (!directory)
        return;
    for (int rank = 0; rank < win->size; rank++)
        free(win->targets[rank].attachments);
    for (size_t i = 0; i < directory->header.count; i++)
        comm_region_deregister(directory->regions[i]);
    drop_list(directory);
    free(directory->regions);
    comm_free(layer_context, directory);
}

static int grow(directory_t *directory)
{
    const size_t room = 2 * directory->room + 8, bytes = room * sizeof(attachment_t);
    comm_region_t *region, **regions = realloc(directory->regions, room * sizeof(comm_region_t *));
    void *list = NULL;

    if (!regions)
        return error_no_memory();
    directory->regions = regions;
    int code = error_check(comm_alloc(layer_context, bytes, &list));
    if (code == MPI_SUCCESS)
        code = error_check(comm_region_register(layer_context, list, bytes, COMM_ACCESS_READ, &region));
    if (code != MPI_SUCCESS) {
        comm_free(layer_context, list);
        return code;
    }
    if (directory->list)
        memcpy(list, directory->list, directory->room * sizeof(attachment_t));
    drop_list(directory);
    directory->list = list;
    directory->list_region = region;
    directory->header.list = comm_region_key(region);
    directory->room = room;
    return MPI_SUCCESS;
}

static int add(directory_t *directory, void *base, size_t size, unsigned access)
{
    const size_t count = directory->header.count;
    const uintptr_t start = (uintptr_t)base;

    for (size_t i = 0; i < count; i++)
        if (MAX(start, directory->list[i].base) < MIN(start + size, directory->list[i].base + directory->list[i].size))
            return error_make(MPI_ERR_RMA_ATTACH, "the %zu bytes at %p overlap memory that is attached", size, base);
    int code = count < directory->room ? MPI_SUCCESS : grow(directory);
    if (code == MPI_SUCCESS)
        code = error_check(comm_region_register(layer_context, base, size, access, &directory->regions[count]));
    if (code == MPI_SUCCESS)
        directory->list[directory->header.count++] =
            (attachment_t){start, size, comm_region_key(directory->regions[count])};
    return code;
}

static int take_out(directory_t *directory, const void *base)
{
    for (size_t i = directory->header.count; i--;) {
        if (directory->list[i].base != (uintptr_t)base)
            continue;
        comm_region_t *region = directory->regions[i];
        const size_t last = --directory->header.count;
        directory->header.generation++;
        directory->list[i] = directory->list[last];
        directory->regions[i] = directory->regions[last];
        return error_check(comm_region_deregister(region));
    }
    return error_make(MPI_ERR_BASE, "no memory is attached at %p", base);
}

static int lock_directory(const window_t *win, int rank, comm_lock_t mode)
{
    if (!win->dynamic || !win->group)
        return error_make(MPI_ERR_RMA_FLAVOR, "win is not from MPI_Win_create_dynamic");
    return error_check(comm_lock(layer_context, &win->offers[rank].memory, mode));
}

static int unlock_directory(const window_t *win, int rank, int code)
{
    const comm_status_t status = comm_unlock(layer_context, &win->offers[rank].memory);

    return code == MPI_SUCCESS ? error_check(status) : code;
}

int mpi_win_attach(window_t *win, void *base, MPI_Aint size)
{
    if (size < 0)
        return error_make(MPI_ERR_SIZE, "size is %lld", (long long)size);
    const int code = lock_directory(win, win->rank, COMM_LOCK_EXCLUSIVE);
    if (code != MPI_SUCCESS)
        return code;
    return unlock_directory(win, win->rank,
                            add(win->directory, base, (size_t)size, window_rights(&win->offers[win->rank])));
}

int mpi_win_detach(window_t *win, const void *base)
{
    const int code = lock_directory(win, win->rank, COMM_LOCK_EXCLUSIVE);

    return code == MPI_SUCCESS ? unlock_directory(win, win->rank, take_out(win->directory, base)) : code;
}

static int read_news(window_t *win, int rank)
{
    attachments_t *known = win->targets[rank].attachments;
    header_t header;
    int code = error_check(comm_get(layer_context, &win->offers[rank].memory, 0, &header, sizeof header));

    if (code != MPI_SUCCESS)
        return code;
    const size_t count = known && known->generation == header.generation ? known->count : 0;
    known = realloc(known, sizeof *known + header.count * sizeof(attachment_t));
    if (!known)
        return error_no_memory();
    if (header.count > count)
        code = error_check(comm_get(layer_context, &header.list, count * sizeof(attachment_t), &known->list[count],
                                    (header.count - count) * sizeof(attachment_t)));
    known->generation = header.generation;
    known->count = code == MPI_SUCCESS ? header.count : count;
    win->targets[rank].attachments = known;
    return code;
}

static const attachment_t *search(const attachments_t *known, size_t address)
{
    for (size_t i = known ? known->count : 0; i--;)
        if (address - known->list[i].base < known->list[i].size)
            return &known->list[i];
    return NULL;
}

static int find(window_t *win, int rank, size_t address, const attachment_t **found)
{
    const target_t *target = &win->targets[rank];
    uint64_t generation = 0;
    int code = MPI_SUCCESS;

    if ((*found = search(target->attachments, address))) {
        code = error_check(comm_get(layer_context, &win->offers[rank].memory, 0, &generation, sizeof generation));
        if (code != MPI_SUCCESS || generation == target->attachments->generation)
            return code;
    }
    if ((code = lock_directory(win, rank, COMM_LOCK_SHARED)) != MPI_SUCCESS ||
        (code = unlock_directory(win, rank, read_news(win, rank))) != MPI_SUCCESS)
        return code;
    *found = search(target->attachments, address);
    return *found ? code
                  : error_make(MPI_ERR_RMA_RANGE, "rank %d of %s has attached no memory at %#zx", rank,
                               window_label(win).text, address);
}

int directory_find(window_t *win, int rank, size_t address, attachment_t *attachment)
{
    const attachment_t *found;

    pthread_mutex_lock(&win->finding);
    const int code = find(win, rank, address, &found);
    if (code == MPI_SUCCESS && found)
        *attachment = *found;
    pthread_mutex_unlock(&win->finding);
    return code;
}
