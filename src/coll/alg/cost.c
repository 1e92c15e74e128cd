#include "coll/alg/cost.h"

#include "coll/alg/builders.h"

/* The latency is 1.3 us at 100 Gbit/s, and 13 us at 10. */
const cost_model_t cost_model = {
    .latency = 16 * KIB, .overhead = 4 * KIB, .eager_max = 32 * KIB, .compute = 0.5, .crowding = 1};

/* Rounded down, and up. */
static int levels(int members)
{
    return fold_of(members, 0).levels;
}

static int rounds(int members)
{
    return levels(2 * members - 1);
}

static bool folds(int members)
{
    return members & (members - 1);
}

/* For how long a message occupies its ends. A rendezvous adds a request, a grant and a notice of the end. */
static double busy(const cost_model_t *model, double length)
{
    return length + model->overhead * (length > model->eager_max ? 2 : 1);
}

static double hop(const cost_model_t *model, double length)
{
    return length + (model->latency + model->overhead) * (length > model->eager_max ? 3 : 1);
}

/* One step of a chain in which a member waits for its send too. */
static double exchange(const cost_model_t *model, double length)
{
    return hop(model, length) + (length > model->eager_max ? model->latency + model->overhead : 0);
}

/* Exchanges of a half of `length`, a quarter, and so on. */
static double halving(const cost_model_t *model, int count, double length)
{
    double cost = 0;

    for (; count > 0; count--)
        cost += exchange(model, length /= 2);
    return cost;
}

/* The rounds of Bruck's allgather, whose messages double. */
static double doubling(const cost_model_t *model, int members, double block)
{
    double cost = 0;

    for (int held = 1; held < members; held *= 2)
        cost += exchange(model, block * MIN(held, members - held));
    return cost;
}

static double passes(double length, size_t slice)
{
    return (double)slice_count((size_t)length, slice);
}

/* Scratch that is too large to be kept for the next call is faulted in afresh, at the cost of several copies. */
static double fresh_scratch(const cost_model_t *model, double length)
{
    return length > SCHEDULE_SCRATCH_KEPT ? 6 * model->compute * length : 0;
}

/* Once round a ring, a slice of each block at a time. */
static double ring(const cost_model_t *model, int members, double block)
{
    const double count = passes(block, PHASE_SLICE);

    return (members - 1) * count * exchange(model, block / count);
}

/* A block for each member, down or up a binomial tree. */
static double along_tree(const cost_model_t *model, int members, double block)
{
    return halving(model, levels(members), block * members) + folds(members) * model->overhead;
}

double cost_dissemination(const cost_model_t *model, int members, double length)
{
    return rounds(members) * hop(model, length);
}

double cost_bcast_binomial(const cost_model_t *model, int members, double length)
{
    return levels(members) * exchange(model, length) + folds(members) * busy(model, length);
}

double cost_bcast_scatter(const cost_model_t *model, int members, double length)
{
    return along_tree(model, members, length / members) + doubling(model, members, length / members) +
           (rounds(members) - 1) * model->overhead;
}

double cost_gather_binomial(const cost_model_t *model, int members, double length)
{
    return along_tree(model, members, length) + model->compute * length * members / 2 +
           fresh_scratch(model, length * members / 2);
}

double cost_gatherv_binomial(const cost_model_t *model, int members, double length)
{
    return cost_gather_binomial(model, members, length + sizeof(uint64_t)) + rounds(members) * model->overhead;
}

double cost_gather_linear(const cost_model_t *model, int members, double length)
{
    return hop(model, length) + (members - 2) * busy(model, length);
}

/* Blocks that wrap round the end of the buffer take a second message. */
double cost_allgather_bruck(const cost_model_t *model, int members, double length)
{
    return doubling(model, members, length) + (rounds(members) - 1) * model->overhead +
           model->crowding * length * (members - 2);
}

double cost_allgatherv_bruck(const cost_model_t *model, int members, double length)
{
    return doubling(model, members, length) + (model->compute + model->crowding) * length * members +
           fresh_scratch(model, length * members);
}

double cost_allgather_ring(const cost_model_t *model, int members, double length)
{
    return (members - 1) * exchange(model, length);
}

double cost_alltoall_bruck(const cost_model_t *model, int members, double length)
{
    return rounds(members) * (exchange(model, length * members / 2) + model->compute * length * members) +
           model->compute * 2 * length * members + fresh_scratch(model, 2 * length * members);
}

double cost_alltoall_pairwise(const cost_model_t *model, int members, double length)
{
    const double each = MAX(busy(model, length), exchange(model, length) / (double)alltoall_partners((size_t)length));

    return exchange(model, length) + (members - 2) * each;
}

/* Nobody knows beforehand how many blocks are empty; take half. */
double cost_alltoallv_sparse(const cost_model_t *model, int members, double length)
{
    return cost_allreduce_doubling(model, members, sizeof(uint64_t)) +
           cost_alltoall_pairwise(model, members / 2 + 1, length);
}

double cost_reduce_binomial(const cost_model_t *model, int members, double length)
{
    return rounds(members) * (hop(model, length) + model->compute * length);
}

/* In this and the next all members send at once, where a tree has at most half of them sending. */
double cost_reduce_halving(const cost_model_t *model, int members, double length)
{
    const double count = passes(length, REDUCE_SLICE), slice = length / count;

    return count * (folds(members) * (hop(model, slice) + model->compute * slice) +
                    2 * halving(model, levels(members), slice) + model->compute * slice * (1 - 1.0 / members)) +
           model->crowding * length / 2;
}

double cost_reduce_direct(const cost_model_t *model, int members, double length)
{
    return cost_reduce_scatter_ring(model, members, length / members) +
           cost_gather_linear(model, members, length / members) + model->crowding * length / 2;
}

double cost_allreduce_doubling(const cost_model_t *model, int members, double length)
{
    const double count = passes(length, PHASE_SLICE);

    return count * (levels(members) + 2 * folds(members)) * exchange(model, length / count) +
           2 * rounds(members) * model->compute * length;
}

double cost_allreduce_halving(const cost_model_t *model, int members, double length)
{
    const double count = passes(length, ALLREDUCE_SLICE), slice = length / count;

    return count * (folds(members) * (2 * hop(model, slice) + model->compute * slice) +
                    2 * halving(model, levels(members), slice) + model->compute * slice * (1 - 1.0 / members));
}

double cost_allreduce_ring(const cost_model_t *model, int members, double length)
{
    return cost_reduce_scatter_ring(model, members, length / members) + ring(model, members, length / members);
}

double cost_reduce_scatter_halving(const cost_model_t *model, int members, double length)
{
    const double whole = length * members;

    return folds(members) * (hop(model, whole) + hop(model, length)) + halving(model, levels(members), whole) +
           model->compute * whole * (2 + folds(members)) + fresh_scratch(model, whole);
}

double cost_reduce_scatter_ring(const cost_model_t *model, int members, double length)
{
    return ring(model, members, length) + model->compute * length * (members - 1);
}

double cost_scan_doubling(const cost_model_t *model, int members, double length)
{
    const double count = passes(length, PHASE_SLICE);

    return rounds(members) * (count * exchange(model, length / count) + 2 * model->compute * length);
}

double cost_scan_chain(const cost_model_t *model, int members, double length)
{
    const double count = passes(length, CHAIN_SLICE), slice = length / count;

    return (members - 2) * (hop(model, slice) + model->compute * slice) +
           count * (exchange(model, slice) + model->compute * slice);
}
