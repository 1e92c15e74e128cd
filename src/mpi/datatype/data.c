/* A buffer, a count and a datatype as libcomm's data. */
#include "mpi/base/argument.h"
#include "mpi/datatype/datatype.h"

enum {
    STAGE_SIZE = 8192 /* small enough to stay in the first cache */
};

static void pack(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    nest_pack(data->arg, data->base, offset, to, length);
}

static void unpack(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    nest_unpack(data->arg, data->base, offset, from, length);
}

const comm_packer_t datatype_packer = {pack, unpack};

int datatype_check(const datatype_t *type, const char *name)
{
    if (!type)
        return error_make(MPI_ERR_TYPE, "%s is MPI_DATATYPE_NULL, or is not a datatype", name);
    return type->committed ? MPI_SUCCESS : error_make(MPI_ERR_TYPE, "%s has not been committed", name);
}

/* Whether both the packed size of some copies and the memory that they span have a size that memory can have. */
static bool fits(const datatype_t *type, MPI_Count count)
{
    ptrdiff_t bytes;

    return !__builtin_mul_overflow(count, type->size, &bytes) &&
           !__builtin_mul_overflow(count - 1, type->extent, &bytes) &&
           !(bytes < 0 ? __builtin_sub_overflow(type->true_extent, bytes, &bytes)
                       : __builtin_add_overflow(type->true_extent, bytes, &bytes));
}

int datatype_describe(const void *buffer, MPI_Count count, const datatype_t *type, const buffer_names_t *names,
                      comm_data_t *data)
{
    if (UNLIKELY(count <= 0)) {
        *data = (comm_data_t){0};
        return argument_count(count, names->count);
    }
    if (UNLIKELY(!type || !type->committed))
        return datatype_check(type, names->type);
    if (UNLIKELY(!fits(type, count)))
        return error_make(MPI_ERR_COUNT, "%s is %lld, and no memory holds so many of %s", names->count,
                          (long long)count, names->type);
    /* With MPI_BOTTOM, displacements are addresses. */
    if (UNLIKELY(!buffer) && type->size && !type->true_lb)
        return error_make(MPI_ERR_BUFFER, "%s is NULL", names->buffer);
    if (UNLIKELY(buffer == MPI_IN_PLACE) && type->size)
        return error_make(MPI_ERR_BUFFER, "%s cannot be MPI_IN_PLACE here", names->buffer);
    *data = datatype_data(buffer, count, type);
    return MPI_SUCCESS;
}

size_t datatype_span(const datatype_t *type, MPI_Count count, ptrdiff_t *low)
{
    const bool empty = !count || !type->size;
    const ptrdiff_t last = empty ? 0 : (count - 1) * type->extent;

    *low = empty ? 0 : type->true_lb + MIN(last, 0);
    return empty ? 0 : (size_t)(type->true_extent + MAX(last, -last));
}

void datatype_pack(const comm_data_t *data, size_t offset, void *to, size_t length)
{
    if (data->packer)
        data->packer->pack(data, offset, to, length);
    else if (length)
        memmove(to, (const char *)data->base + offset, length);
}

void datatype_unpack(const comm_data_t *data, size_t offset, const void *from, size_t length)
{
    if (data->packer)
        data->packer->unpack(data, offset, from, length);
    else if (length)
        memmove((char *)data->base + offset, from, length);
}

void datatype_copy(const comm_data_t *to, const comm_data_t *from)
{
    const size_t length = MIN(to->length, from->length);

    if (!to->packer) {
        datatype_pack(from, 0, to->base, length);
    } else if (!from->packer) {
        datatype_unpack(to, 0, from->base, length);
    } else {
        char stage[STAGE_SIZE];
        for (size_t offset = 0; offset < length; offset += sizeof stage) {
            const size_t part = MIN(length - offset, sizeof stage);
            datatype_pack(from, offset, stage, part);
            datatype_unpack(to, offset, stage, part);
        }
    }
}
