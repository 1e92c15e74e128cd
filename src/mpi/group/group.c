#include "mpi/group/group.h"

#include <stdlib.h>

enum {
    RUNS_SEARCHED = 16, /* a group with more gets an index */
    VACANT = -1
};

static group_t empty;

static CONSTRUCTOR void define_empty(void)
{
    object_define(&empty.object, KIND_GROUP, HANDLE_VALUE(MPI_GROUP_EMPTY));
}

static void destroy(object_t *object)
{
    group_t *group = (group_t *)object;

    free(group->runs);
    free(group->index);
    free(group);
}

static void append_run(group_builder_t *builder, comm_process_t first, int count)
{
    if (builder->run_count == builder->capacity) {
        const int capacity = MAX(1, 2 * builder->capacity);
        group_run_t *runs = realloc(builder->runs, (size_t)capacity * sizeof *runs);
        if (!runs) {
            builder->failed = true;
            return;
        }
        builder->runs = runs;
        builder->capacity = capacity;
    }
    builder->runs[builder->run_count++] = (group_run_t){first.job, first.rank, 1, count, builder->size};
    builder->size += count;
}

void group_append(group_builder_t *builder, comm_process_t process)
{
    group_run_t *last = builder->run_count ? &builder->runs[builder->run_count - 1] : NULL;

    if (last && last->job == process.job && last->count == 1)
        last->stride = process.rank - last->first;
    if (last && last->job == process.job && process.rank == last->first + last->count * last->stride) {
        last->count++;
        builder->size++;
    } else {
        append_run(builder, process, 1);
    }
}

comm_process_t group_process(const group_t *group, int rank)
{
    const group_run_t *run = group->runs;

    for (int count = group->run_count; count > 1; count -= count / 2)
        if (run[count / 2].start <= rank)
            run += count / 2;
    return (comm_process_t){run->job, run->first + (rank - run->start) * run->stride};
}

/* The slot that holds the rank of `process`, or the vacant one that would. */
static int *index_slot(const group_t *group, comm_process_t process)
{
    const size_t slots = 2 * (size_t)group->size;

    for (size_t at = ((process.job + (uint64_t)process.rank) * 0x9e3779b97f4a7c15U >> 32) * slots >> 32;;
         at = (at + 1) % slots) {
        if (group->index[at] == VACANT)
            return &group->index[at];
        const comm_process_t member = group_process(group, group->index[at]);
        if (member.job == process.job && member.rank == process.rank)
            return &group->index[at];
    }
}

static bool build_index(group_t *group)
{
    group->index = malloc(2 * (size_t)group->size * sizeof *group->index);
    if (!group->index)
        return false;
    for (int at = 0; at < 2 * group->size; at++)
        group->index[at] = VACANT;
    for (int rank = 0; rank < group->size; rank++)
        *index_slot(group, group_process(group, rank)) = rank;
    return true;
}

int group_finish(group_builder_t *builder, group_t **group)
{
    if (!builder->failed && !builder->runs) {
        *group = &empty;
        return MPI_SUCCESS;
    }
    group_t *made = builder->failed ? NULL : object_create(KIND_GROUP, sizeof *made, destroy);
    if (!made) {
        free(builder->runs);
        return error_no_memory();
    }
    made->size = builder->size;
    made->session = builder->session;
    made->run_count = builder->run_count;
    made->runs = builder->runs;
    if (made->run_count > RUNS_SEARCHED && !build_index(made)) {
        object_release(made);
        return error_no_memory();
    }
    *group = made;
    return MPI_SUCCESS;
}

int group_from_native(const comm_group_t *native, int first, int count, handle_t session, group_t **group)
{
    group_builder_t builder = {.session = session};

    if (native == comm_world(layer_context))
        append_run(&builder, comm_group_process(native, first), count);
    else
        for (int rank = first; rank < first + count; rank++)
            group_append(&builder, comm_group_process(native, rank));
    return group_finish(&builder, group);
}

int group_rank_of(const group_t *group, comm_process_t process)
{
    if (group->index) {
        const int rank = *index_slot(group, process);
        return rank == VACANT ? MPI_UNDEFINED : rank;
    }
    for (int i = 0; i < group->run_count; i++) {
        const group_run_t *run = &group->runs[i];
        const int distance = process.rank - run->first, steps = distance / run->stride;

        if (run->job == process.job && steps >= 0 && steps < run->count && steps * run->stride == distance)
            return run->start + steps;
    }
    return MPI_UNDEFINED;
}

int group_own_rank(const group_t *group)
{
    return group_rank_of(group, comm_group_process(comm_self(layer_context), 0));
}

int group_locate(const group_t *group, const comm_group_t *native, int first, int count, int *ranks)
{
    for (int rank = 0; rank < group->size; rank++) {
        ranks[rank] = comm_group_rank_of(native, group_process(group, rank));
        if (ranks[rank] < first || ranks[rank] >= first + count)
            return error_make(MPI_ERR_GROUP, "rank %d of group is not in the communicator", rank);
    }
    return MPI_SUCCESS;
}
