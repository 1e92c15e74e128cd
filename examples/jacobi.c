/*
 * Jacobi's method for the heat in a plate, whose rows are dealt out to the ranks. It survives the loss of ranks:
 *
 *     commrun -n 4 --keep-going jacobi 2
 *
 * kills rank 2 half-way. The others shrink the group, deal out the rows again, repeat the sweeps since their last
 * checkpoint, and reach the same answer to the last bit.
 */
#include <math.h>
#include <signal.h>

#include "check.h"

enum {
    SIDE = 18, /* with the edges, whose temperatures are fixed */
    ROWS = SIDE - 2,
    SWEEPS = 25, /* between checkpoints */
    FATAL_SWEEP = 210
};

#define TOLERANCE 1e-4

typedef struct {
    double at[SIDE][SIDE];
} plate_t;

static int first_row(int rank, int size)
{
    return 1 + rank * ROWS / size;
}

static comm_status_t sweep(comm_group_t *group, plate_t *plate)
{
    const int rank = comm_rank(group), size = comm_size(group);
    const int first = first_row(rank, size), end = first_row(rank + 1, size);
    const int above = rank > 0 ? rank - 1 : COMM_NO_RANK, below = rank + 1 < size ? rank + 1 : COMM_NO_RANK;
    const size_t row = sizeof plate->at[0];
    comm_status_t status = comm_sendrecv(group, above, 0, plate->at[first], row, below, 0, plate->at[end], row, NULL);

    if (status == COMM_OK)
        status = comm_sendrecv(group, below, 0, plate->at[end - 1], row, above, 0, plate->at[first - 1], row, NULL);

    const plate_t old = *plate;
    for (int i = first; i < end; i++)
        for (int j = 1; j < SIDE - 1; j++)
            plate->at[i][j] = (old.at[i - 1][j] + old.at[i + 1][j] + old.at[i][j - 1] + old.at[i][j + 1]) / 4;
    return status;
}

/* Leaves the whole plate at every rank, so that any of them can take over any rows. */
static comm_status_t share(comm_group_t *group, plate_t *plate)
{
    const int size = comm_size(group);
    size_t lengths[ROWS], offsets[ROWS];

    for (int rank = 0; rank < size; rank++) {
        offsets[rank] = (size_t)first_row(rank, size) * sizeof plate->at[0];
        lengths[rank] = (size_t)first_row(rank + 1, size) * sizeof plate->at[0] - offsets[rank];
    }
    return comm_allgatherv(group, plate->at[first_row(comm_rank(group), size)], plate, lengths, offsets);
}

/* True at every survivor, or false at every survivor. */
static bool advance(comm_group_t *group, plate_t *plate, int done, bool doomed)
{
    comm_status_t status = COMM_OK;

    for (int i = done; i < done + SWEEPS && status == COMM_OK; i++) {
        if (doomed && i == FATAL_SWEEP)
            raise(SIGKILL);
        status = sweep(group, plate);
    }
    if (status == COMM_OK)
        status = share(group, plate);
    /* Our neighbours may be waiting for rows that we will not send now. */
    if (status == COMM_ERR_PEER_FAILED)
        check(comm_group_revoke(group));
    else if (status != COMM_ERR_REVOKED)
        check(status);

    uint64_t well = status == COMM_OK;
    check(comm_group_agree(group, &well));
    return well;
}

static double distance(const plate_t *a, const plate_t *b)
{
    double largest = 0;

    for (int i = 0; i < SIDE; i++)
        for (int j = 0; j < SIDE; j++)
            largest = fmax(largest, fabs(a->at[i][j] - b->at[i][j]));
    return largest;
}

int main(int argc, char **argv)
{
    comm_context_t *context;
    plate_t checkpoint = {{{0}}};
    int done = 0;

    check(comm_init(NULL, &context));
    comm_group_t *group = comm_world(context);
    const bool doomed = argc > 1 && strtol(argv[1], NULL, 10) == comm_rank(group);
    require(comm_size(group) <= ROWS, "there are more ranks than rows");

    for (int j = 0; j < SIDE; j++)
        checkpoint.at[0][j] = 100;
    for (double change = INFINITY; change > TOLERANCE;) {
        plate_t plate = checkpoint;

        if (advance(group, &plate, done, doomed)) {
            change = distance(&plate, &checkpoint);
            checkpoint = plate;
            done += SWEEPS;
        } else {
            check(comm_group_shrink(group, &group)); /* comm_finalize frees the old one */
            if (comm_rank(group) == 0)
                printf("A rank was lost; going on with %d ranks from sweep %d\n", comm_size(group), done);
        }
    }

    /* One edge of four is hot, so by symmetry the middle has a quarter of its temperature. */
    const double middle = (checkpoint.at[SIDE / 2 - 1][SIDE / 2] + checkpoint.at[SIDE / 2][SIDE / 2]) / 2;
    require(fabs(middle - 25) < 0.01, "the answer is wrong");
    if (comm_rank(group) == 0)
        printf("Converged after %d sweeps: %.17g degrees in the middle\n", done, middle);
    check(comm_finalize(context));
    return 0;
}
