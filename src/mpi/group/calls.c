/* MPI's calls on groups. */
#include <stdlib.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/group/group.h"

int mpi_group_size(group_t *group, int *size)
{
    *size = group->size;
    return MPI_SUCCESS;
}

int mpi_group_rank(group_t *group, int *rank)
{
    *rank = group_own_rank(group);
    return MPI_SUCCESS;
}

int mpi_group_free(group_t *group)
{
    object_release(group);
    return MPI_SUCCESS;
}

static int check_rank(const group_t *group, int rank, const char *array, int index)
{
    if (rank < 0 || rank >= group->size)
        return error_make(MPI_ERR_RANK, "%s[%d] has rank %d, and the group has %d ranks", array, index, rank,
                          group->size);
    return MPI_SUCCESS;
}

int mpi_group_translate_ranks(group_t *group1, int n, const int ranks1[], group_t *group2, int ranks2[])
{
    int code = argument_array(n, "n", ranks1, "ranks1");

    if (code == MPI_SUCCESS)
        code = argument_array(n, "n", ranks2, "ranks2");
    for (int i = 0; i < n && code == MPI_SUCCESS; i++) {
        if (ranks1[i] == MPI_PROC_NULL)
            ranks2[i] = MPI_PROC_NULL;
        else if ((code = check_rank(group1, ranks1[i], "ranks1", i)) == MPI_SUCCESS)
            ranks2[i] = group_rank_of(group2, group_process(group1, ranks1[i]));
    }
    return code;
}

int mpi_group_compare(group_t *group1, group_t *group2, int *result)
{
    *result = group1->size == group2->size ? MPI_IDENT : MPI_UNEQUAL;
    for (int rank = 0; rank < group1->size && *result != MPI_UNEQUAL; rank++) {
        const int other = group_rank_of(group2, group_process(group1, rank));

        if (other != rank)
            *result = other == MPI_UNDEFINED ? MPI_UNEQUAL : MPI_SIMILAR;
    }
    return MPI_SUCCESS;
}

/* Appends the members of `group` that are `inside` the other, or those that are not. */
static void append_filtered(group_builder_t *builder, const group_t *group, const group_t *other, bool inside)
{
    for (int rank = 0; rank < group->size; rank++) {
        const comm_process_t process = group_process(group, rank);

        if ((group_rank_of(other, process) != MPI_UNDEFINED) == inside)
            group_append(builder, process);
    }
}

int mpi_group_union(group_t *group1, group_t *group2, group_t **newgroup)
{
    group_builder_t builder = {.session = group1->session ? group1->session : group2->session};

    for (int rank = 0; rank < group1->size; rank++)
        group_append(&builder, group_process(group1, rank));
    append_filtered(&builder, group2, group1, false);
    return group_finish(&builder, newgroup);
}

int mpi_group_intersection(group_t *group1, group_t *group2, group_t **newgroup)
{
    group_builder_t builder = {.session = group1->session};

    append_filtered(&builder, group1, group2, true);
    return group_finish(&builder, newgroup);
}

int mpi_group_difference(group_t *group1, group_t *group2, group_t **newgroup)
{
    group_builder_t builder = {.session = group1->session};

    append_filtered(&builder, group1, group2, false);
    return group_finish(&builder, newgroup);
}

/* The ranks that a call lists, to be included or excluded. */
typedef struct {
    const group_t *group;
    bool include;
    unsigned char *listed; /* a bit for each rank */
    group_builder_t builder;
} selection_t;

static bool is_listed(const selection_t *selection, int rank)
{
    return selection->listed[rank / CHAR_BIT] >> rank % CHAR_BIT & 1;
}

static int select_rank(selection_t *selection, int rank, const char *array, int index)
{
    const int code = check_rank(selection->group, rank, array, index);

    if (code != MPI_SUCCESS)
        return code;
    if (is_listed(selection, rank))
        return error_make(MPI_ERR_RANK, "%s[%d] has rank %d, which is listed before it too", array, index, rank);
    selection->listed[rank / CHAR_BIT] |= (unsigned char)(1 << rank % CHAR_BIT);
    if (selection->include)
        group_append(&selection->builder, group_process(selection->group, rank));
    return MPI_SUCCESS;
}

static int select_range(selection_t *selection, const int range[3], int index)
{
    const int64_t first = range[0], last = range[1], stride = range[2];
    int code = MPI_SUCCESS;

    if (stride == 0 || (last - first) * (stride > 0 ? 1 : -1) < 0)
        return error_make(MPI_ERR_ARG, "ranges[%d] never gets from %d to %d with a stride of %d", index, range[0],
                          range[1], range[2]);
    for (int64_t step = 0; step <= (last - first) / stride && code == MPI_SUCCESS; step++)
        code = select_rank(selection, (int)(first + step * stride), "ranges", index);
    return code;
}

/* `list` has `n` ranks, or as many triples. */
static int select_members(const group_t *group, bool include, bool ranges, int n, const int *list, group_t **newgroup)
{
    selection_t selection = {.group = group, .include = include, .builder.session = group->session};
    int code = argument_array(n, "n", list, ranges ? "ranges" : "ranks");

    if (code != MPI_SUCCESS)
        return code;
    selection.listed = calloc((size_t)group->size / CHAR_BIT + 1, 1);
    if (!selection.listed)
        return error_no_memory();
    for (int i = 0; i < n && code == MPI_SUCCESS; i++)
        code =
            ranges ? select_range(&selection, &list[3 * (size_t)i], i) : select_rank(&selection, list[i], "ranks", i);
    for (int rank = 0; !include && rank < group->size; rank++)
        if (!is_listed(&selection, rank))
            group_append(&selection.builder, group_process(group, rank));
    free(selection.listed);
    if (code == MPI_SUCCESS)
        return group_finish(&selection.builder, newgroup);
    free(selection.builder.runs);
    return code;
}

int mpi_group_incl(group_t *group, int n, const int ranks[], group_t **newgroup)
{
    return select_members(group, true, false, n, ranks, newgroup);
}

int mpi_group_excl(group_t *group, int n, const int ranks[], group_t **newgroup)
{
    return select_members(group, false, false, n, ranks, newgroup);
}

int mpi_group_range_incl(group_t *group, int n, int ranges[][3], group_t **newgroup)
{
    return select_members(group, true, true, n, (const int *)ranges, newgroup);
}

int mpi_group_range_excl(group_t *group, int n, int ranges[][3], group_t **newgroup)
{
    return select_members(group, false, true, n, (const int *)ranges, newgroup);
}
