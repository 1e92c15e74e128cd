/* User-level failure mitigation. On an intercommunicator, the failures of both sides count. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/comm/communicator.h"
#include "mpi/group/group.h"

/* Native ranks, in the order in which the program has heard of them. Under the layer's lock. */
typedef struct failures {
    int count, acknowledged; /* the latter are the first so many */
    int *ranks;
    bool *listed; /* by native rank */
} failures_t;

/* In one allocation. */
static failures_t *create_failures(size_t size)
{
    failures_t *failures = calloc(1, sizeof *failures + size * (sizeof(int) + sizeof(bool)));

    if (failures) {
        failures->ranks = (int *)(failures + 1);
        failures->listed = (bool *)(failures->ranks + size);
    }
    return failures;
}

static int note_failures(communicator_t *comm, const int *ranks, size_t count)
{
    layer_lock();
    if (!comm->failures)
        comm->failures = create_failures((size_t)comm_size(comm->native));
    failures_t *failures = comm->failures;
    for (size_t i = 0; failures && i < count; i++) {
        if (!failures->listed[ranks[i]])
            failures->ranks[failures->count++] = ranks[i];
        failures->listed[ranks[i]] = true;
    }
    layer_unlock();
    return failures ? MPI_SUCCESS : error_no_memory();
}

/* Entries of the list never change, so those that a copy counts can be read without the lock. */
static failures_t copy_failures(const communicator_t *comm)
{
    layer_lock();
    const failures_t copy = comm->failures ? *comm->failures : (failures_t){0};
    layer_unlock();
    return copy;
}

static int update_failures(communicator_t *comm)
{
    size_t room = 0, count = 0;
    int code = error_check(comm_group_failed(comm->native, 0, NULL, &room));

    if (code != MPI_SUCCESS || room == 0)
        return code;
    room = (size_t)comm_size(comm->native);
    int *ranks = malloc(room * sizeof *ranks);
    if (!ranks)
        return error_no_memory();
    code = error_check(comm_group_failed(comm->native, room, ranks, &count));
    if (code == MPI_SUCCESS)
        code = note_failures(comm, ranks, count);
    free(ranks);
    return code;
}

static int group_of(const communicator_t *comm, const int *ranks, int count, group_t **group)
{
    group_builder_t builder = {.session = comm->session};

    for (int i = 0; i < count; i++)
        group_append(&builder, comm_group_process(comm->native, ranks[i]));
    return group_finish(&builder, group);
}

int mpi_comm_get_failed(communicator_t *comm, group_t **failedgrp)
{
    const int code = update_failures(comm);
    const failures_t failures = copy_failures(comm);

    return code == MPI_SUCCESS ? group_of(comm, failures.ranks, failures.count, failedgrp) : code;
}

int mpi_comm_failure_get_acked(communicator_t *comm, group_t **failedgrp)
{
    const failures_t failures = copy_failures(comm);

    return group_of(comm, failures.ranks, failures.acknowledged, failedgrp);
}

int mpi_comm_failure_ack(communicator_t *comm)
{
    int code = update_failures(comm);
    const failures_t failures = copy_failures(comm);

    for (int i = failures.acknowledged; i < failures.count && code == MPI_SUCCESS; i++)
        code = error_check(comm_group_ack_failure(comm->native, failures.ranks[i]));
    layer_lock();
    if (code == MPI_SUCCESS && comm->failures)
        comm->failures->acknowledged = MAX(comm->failures->acknowledged, failures.count);
    layer_unlock();
    return code;
}

int mpi_comm_revoke(communicator_t *comm)
{
    twin_revoke(comm);
    return error_check(comm_group_revoke(comm->native));
}

/*
 * The first round gives the flags: each side of an intercommunicator has half of the word, and gets the other's. After
 * it every survivor knows of each member that did not take part, so the second can settle whether all had acknowledged
 * those.
 */
int mpi_comm_agree(communicator_t *comm, int *flag)
{
    const unsigned ours = communicator_first_local(comm) ? 32 : 0, theirs = comm->first_peer ? 32 : 0;
    const size_t acknowledged = (size_t)copy_failures(comm).acknowledged;
    uint64_t flags = ~((uint64_t) ~(uint32_t)*flag << ours);
    size_t failed = 0;
    comm_status_t status = comm_group_agree(comm->native, &flags);

    if (status != COMM_OK)
        return error_of_status(status);
    *flag = (int)(uint32_t)(flags >> theirs);
    uint64_t expected = comm_group_failed(comm->native, 0, NULL, &failed) == COMM_OK && failed == acknowledged;
    status = comm_group_agree(comm->native, &expected);
    if (status == COMM_OK && !expected)
        return error_make(MPIX_ERR_PROC_FAILED, "not every rank has acknowledged it with MPIX_Comm_failure_ack");
    return error_check(status);
}

/* A side with no survivor leaves no intercommunicator. */
static int adopt_survivors(communicator_t *comm, comm_group_t *survivors, communicator_t **newcomm)
{
    const int old_boundary = comm->first_peer ? comm->first_peer : comm->peers;
    int boundary = 0;

    while (boundary < comm_size(survivors) && comm_group_translate(survivors, boundary, comm->native) < old_boundary)
        boundary++;
    if (boundary > 0 && boundary < comm_size(survivors))
        return communicator_adopt_sides(comm, survivors, boundary, newcomm);
    return error_check(comm_group_free(survivors));
}

int mpi_comm_shrink(communicator_t *comm, communicator_t **newcomm)
{
    comm_group_t *survivors;
    const int code = error_check(comm_group_survivors(comm->native, &survivors));

    if (code != MPI_SUCCESS)
        return code;
    return comm->inter ? adopt_survivors(comm, survivors, newcomm) : communicator_adopt(comm, survivors, newcomm);
}
