/* A pass that one rank makes by itself: a system call for each run of the view. A read takes runs that lie close
 * together in one call, holes and all. A write never touches a hole, which another rank may be writing. */
#include "mpi/io/access.h"
#include "mpi/io/posix.h"

enum {
    STAGE_SIZE = 256 * KIB, /* for data that is not in one piece */
    SIEVE_SIZE = 256 * KIB,
    SIEVE_GAP = 4 * KIB /* copying a longer hole costs more than another call */
};

typedef struct {
    const pass_t *pass;
    char *bytes; /* the next to be moved */
    size_t moved;
    range_t range; /* of the runs that have been collected */
    size_t length; /* theirs */
    char *sieve;
    int code;
} runs_t;

static int sift(runs_t *runs, size_t *moved)
{
    file_t *file = runs->pass->file;
    const view_t *view = &file->view;
    const size_t position = runs->pass->position + runs->moved;
    size_t read = 0;

    if (!runs->sieve && !(runs->sieve = malloc(SIEVE_SIZE)))
        return error_no_memory();
    const int code =
        posix_move(file, false, runs->range.start, runs->sieve, (size_t)(runs->range.end - runs->range.start), &read);
    *moved = view_count_below(view, position, runs->length, runs->range.start + (MPI_Offset)read);
    nest_pack(&view->layout->tiled, nest_address(runs->sieve, view->displacement - runs->range.start), position,
              runs->bytes, *moved);
    return code;
}

/* Returns whether all that was collected has been moved. */
static bool flush(runs_t *runs)
{
    const size_t length = runs->length;
    size_t moved = 0;

    if ((size_t)(runs->range.end - runs->range.start) > length)
        runs->code = sift(runs, &moved);
    else
        runs->code = posix_move(runs->pass->file, runs->pass->writing, runs->range.start, runs->bytes, length, &moved);
    runs->bytes += moved;
    runs->moved += moved;
    runs->length = 0;
    return runs->code == MPI_SUCCESS && moved == length;
}

static bool collect(void *arg, ptrdiff_t displacement, size_t length)
{
    runs_t *runs = arg;
    const MPI_Offset start = runs->pass->file->view.displacement + displacement, end = start + (MPI_Offset)length;
    const bool joins = !runs->pass->writing && start >= runs->range.end && start - runs->range.end <= SIEVE_GAP &&
                       end - runs->range.start <= SIEVE_SIZE;

    if (runs->length && !joins && !flush(runs))
        return false;
    runs->range = (range_t){runs->length ? runs->range.start : start, end};
    runs->length += length;
    return true;
}

static bool move(runs_t *runs, void *bytes, size_t length)
{
    const pass_t *pass = runs->pass;

    runs->bytes = bytes;
    return nest_visit(&pass->file->view.layout->tiled, pass->position + runs->moved, length, collect, runs) &&
           flush(runs);
}

static void move_staged(runs_t *runs)
{
    const pass_t *pass = runs->pass;
    char *stage = malloc(MIN(pass->data.length, (size_t)STAGE_SIZE));

    if (!stage)
        runs->code = error_no_memory();
    for (bool whole = stage != NULL; whole && runs->moved < pass->data.length;) {
        const size_t offset = runs->moved, length = MIN(pass->data.length - offset, (size_t)STAGE_SIZE);
        if (pass->writing)
            datatype_pack(&pass->data, offset, stage, length);
        whole = move(runs, stage, length);
        if (!pass->writing)
            datatype_unpack(&pass->data, offset, stage, runs->moved - offset);
    }
    free(stage);
}

int pass_run_alone(const pass_t *pass, size_t *moved)
{
    runs_t runs = {.pass = pass};

    if (pass->data.length && pass->data.packer)
        move_staged(&runs);
    else if (pass->data.length)
        move(&runs, pass->data.base, pass->data.length);
    free(runs.sieve);
    *moved = runs.moved;
    return runs.code;
}
