/* The buffers of a collective as libcomm's data. */
#include "mpi/base/argument.h"
#include "mpi/coll/plan.h"

/* Blocks of different types, whose packed forms follow each other. The data's `base` is their array. */
typedef struct {
    const size_t *offsets;
    size_t count;
} chain_t;

static int out_of_reach(const operand_t *operand)
{
    return error_make(MPI_ERR_COUNT, "the blocks of %s span more than any memory", operand->names->buffer.buffer);
}

int operand_block(const operand_t *operand, int index, comm_data_t *data)
{
    const buffer_names_t *names = &operand->names->buffer;
    const bool listed = operand->shape >= SHAPE_UNEVEN;
    const MPI_Count count = listed ? numbers_at(operand->counts, (size_t)index) : operand->count;
    const MPI_Count displ = listed && count ? numbers_at(operand->displs, (size_t)index) : 0;

    if (operand->shape == SHAPE_TYPED) {
        /* With MPI_BOTTOM, the displacement may be the address. */
        const void *buffer = operand->buffer == MPI_IN_PLACE ? MPI_IN_PLACE : nest_address(operand->buffer, displ);

        return datatype_describe(buffer, count, object_find(KIND_DATATYPE, HANDLE_VALUE(operand->types[index])), names,
                                 data);
    }
    const int code = datatype_describe(operand->buffer, count, operand->type, names, data);
    if (code == MPI_SUCCESS && count && operand->shape != SHAPE_ONE)
        data->base =
            datatype_address(data->base, listed ? displ : (MPI_Count)((size_t)index * (size_t)count), operand->type);
    return code;
}

/* The buffer is taken from its lowest block to its highest, gaps and all, as one count of the type. */
static int span_uneven(const operand_t *operand, comm_data_t *data, size_t *lengths, size_t *offsets)
{
    MPI_Count low = INT64_MAX, high = INT64_MIN, span = 0;

    for (size_t i = 0; i < (size_t)operand->blocks; i++) {
        const MPI_Count count = numbers_at(operand->counts, i), displ = numbers_at(operand->displs, i);
        MPI_Count end;

        if (count < 0)
            return argument_count(count, operand->names->buffer.count);
        if (__builtin_add_overflow(displ, count, &end))
            return out_of_reach(operand);
        low = count ? MIN(low, displ) : low;
        high = count ? MAX(high, end) : high;
    }
    if (low < high && __builtin_sub_overflow(high, low, &span))
        return out_of_reach(operand);
    const int code = datatype_describe(operand->buffer, span, operand->type, &operand->names->buffer, data);
    if (code != MPI_SUCCESS)
        return code;
    if (span)
        data->base = datatype_address(data->base, low, operand->type);
    const size_t size = span ? (size_t)operand->type->size : 0;
    for (size_t i = 0; i < (size_t)operand->blocks; i++) {
        lengths[i] = (size_t)numbers_at(operand->counts, i) * size;
        offsets[i] = lengths[i] ? (size_t)(numbers_at(operand->displs, i) - low) * size : 0;
    }
    return MPI_SUCCESS;
}

/* The block that holds that byte, and its place there. No piece that libcomm asks for crosses into another. */
static const comm_data_t *chain_find(const comm_data_t *data, size_t *offset)
{
    const chain_t *chain = data->arg;
    size_t low = 0;

    for (size_t high = chain->count; high - low > 1;) {
        const size_t middle = low + (high - low) / 2;

        *(chain->offsets[middle] <= *offset ? &low : &high) = middle;
    }
    *offset -= chain->offsets[low];
    return (const comm_data_t *)data->base + low;
}

static void chain_pack(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    const comm_data_t *block = chain_find(data, &offset);

    datatype_pack(block, offset, to, length);
}

static void chain_unpack(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    const comm_data_t *block = chain_find(data, &offset);

    datatype_unpack(block, offset, from, length);
}

/* Blocks that are each one piece need no packer, and can be sent from where they lie. */
static int span_typed(plan_t *plan, const operand_t *operand, comm_data_t *data, size_t *lengths, size_t *offsets)
{
    static const comm_packer_t packer = {chain_pack, chain_unpack};
    const size_t count = (size_t)operand->blocks;
    comm_data_t *blocks = plan_take(plan, count, sizeof *blocks);
    chain_t *chain = plan_take(plan, 1, sizeof *chain);
    uintptr_t low = UINTPTR_MAX, high = 0;
    bool packed = false;

    *chain = (chain_t){offsets, count};
    *data = (comm_data_t){.base = blocks, .packer = &packer, .arg = chain};
    for (size_t i = 0; i < count; i++) {
        const int code = operand_block(operand, (int)i, &blocks[i]);

        if (code != MPI_SUCCESS)
            return code;
        offsets[i] = data->length;
        lengths[i] = blocks[i].length;
        if (__builtin_add_overflow(data->length, lengths[i], &data->length))
            return out_of_reach(operand);
        packed |= blocks[i].packer != NULL;
        low = lengths[i] ? MIN(low, (uintptr_t)blocks[i].base) : low;
        high = lengths[i] ? MAX(high, (uintptr_t)blocks[i].base + lengths[i]) : high;
    }
    if (packed || !data->length)
        return MPI_SUCCESS;
    *data = (comm_data_t){.base = (void *)low, .length = high - low};
    for (size_t i = 0; i < count; i++)
        offsets[i] = lengths[i] ? (uintptr_t)blocks[i].base - low : 0;
    return MPI_SUCCESS;
}

int operand_whole(plan_t *plan, const operand_t *operand, comm_data_t *data, const size_t **lengths,
                  const size_t **offsets)
{
    MPI_Count count = operand->count;

    if (operand->shape >= SHAPE_UNEVEN) {
        size_t *table = plan_take(plan, 2 * (size_t)operand->blocks, sizeof *table), *second = table + operand->blocks;

        *lengths = table;
        *offsets = second;
        return operand->shape == SHAPE_TYPED ? span_typed(plan, operand, data, table, second)
                                             : span_uneven(operand, data, table, second);
    }
    if (operand->shape == SHAPE_EVEN && count > 0 && __builtin_mul_overflow(count, operand->blocks, &count))
        return out_of_reach(operand);
    return datatype_describe(operand->buffer, count, operand->type, &operand->names->buffer, data);
}

size_t operand_room(const operand_t *operand)
{
    const size_t blocks = (size_t)operand->blocks;

    if (operand->shape == SHAPE_TYPED)
        return blocks * (2 * sizeof(size_t) + sizeof(comm_data_t)) + sizeof(chain_t);
    return operand->shape == SHAPE_UNEVEN ? blocks * 2 * sizeof(size_t) : 0;
}
