#include "mpi/op/reducer.h"

#include <stdio.h>
#include <stdlib.h>

#include "calls.h"
#include "mpi/op/rare.h"

/* Both operands of a batch stay in the second cache. */
#define BATCH_BYTES (64 * KIB)
#define ALIGNMENT _Alignof(max_align_t)

/* False if libcomm has none for that named type. */
static bool find_type(const datatype_t *named, comm_type_t *type)
{
    static const struct {
        category_t category;
        comm_type_t part, whole;
    } compounds[] = {
        {CATEGORY_COMPLEX, COMM_FLOAT, COMM_FLOAT_COMPLEX},
        {CATEGORY_COMPLEX, COMM_DOUBLE, COMM_DOUBLE_COMPLEX},
        {CATEGORY_COMPLEX, COMM_LONG_DOUBLE, COMM_LONG_DOUBLE_COMPLEX},
        {CATEGORY_PAIR, COMM_INT16, COMM_INT16_INT},
        {CATEGORY_PAIR, COMM_INT32, COMM_INT32_LOC},
        {CATEGORY_PAIR, COMM_INT64, COMM_INT64_INT},
        {CATEGORY_PAIR, COMM_FLOAT, COMM_FLOAT_LOC},
        {CATEGORY_PAIR, COMM_DOUBLE, COMM_DOUBLE_INT},
        {CATEGORY_PAIR, COMM_LONG_DOUBLE, COMM_LONG_DOUBLE_INT},
    };
    const datatype_t *number = named->category == CATEGORY_PAIR ? named->value : named;
    const unsigned entry =
        op_scalar_types[number->number][number->size / (named->category == CATEGORY_COMPLEX ? 2 : 1)];

    if (!entry || (named->category == CATEGORY_PAIR && named->index->category == CATEGORY_FLOATING))
        return false;
    *type = (comm_type_t)(entry - 1);
    for (size_t i = 0; i < COUNT_OF(compounds); i++) {
        if (compounds[i].category == named->category && compounds[i].part == *type) {
            *type = compounds[i].whole;
            return true;
        }
    }
    return !(named->category & (CATEGORY_COMPLEX | CATEGORY_PAIR));
}

/* Beyond the standard, a derived type that is made of one named type is reduced as so many of those. */
static int init_predefined(reducer_t *reducer)
{
    const datatype_t *datatype = reducer->datatype, *named = datatype->element;

    if (!named || !(reducer->op->categories & named->category) || (!named->contiguous && named != datatype))
        return error_make(MPI_ERR_OP, "op is %s, which does not reduce %s", reducer->op->name,
                          named == datatype ? named->name : "this derived datatype");
    reducer->native = reducer->op->native;
    reducer->elements = (size_t)(datatype->size / named->size);
    reducer->padded = !named->contiguous;
    if (find_type(named, &reducer->type))
        return MPI_SUCCESS;
    reducer->type = COMM_UINT8;
    reducer->function = rare_function(named);
    return reducer->function ? MPI_SUCCESS
                             : error_make(MPI_ERR_OP, "this build of the library cannot reduce %s", named->name);
}

static void call_program(const void *left, void *right, size_t count, comm_type_t type, void *arg)
{
    const reducer_t *reducer = arg;
    const datatype_t *datatype = reducer->datatype;

    (void)type;
    if (!reducer->memory) {
        op_call(reducer->op, nest_address(left, -datatype->true_lb), nest_address(right, -datatype->true_lb),
                (MPI_Count)count, datatype);
        return;
    }
    for (MPI_Count done = 0, some; done < (MPI_Count)count; done += some) {
        some = MIN((MPI_Count)count - done, reducer->batch);
        const comm_data_t in = datatype_data(reducer->operands[0], some, datatype);
        const comm_data_t inout = datatype_data(reducer->operands[1], some, datatype);
        const size_t offset = (size_t)(done * datatype->size);

        datatype_unpack(&in, 0, (const char *)left + offset, in.length);
        datatype_unpack(&inout, 0, (char *)right + offset, in.length);
        op_call(reducer->op, reducer->operands[0], reducer->operands[1], some, datatype);
        datatype_pack(&inout, 0, (char *)right + offset, in.length);
    }
}

static int init_program(reducer_t *reducer, MPI_Count count)
{
    const datatype_t *datatype = reducer->datatype;
    const size_t stride = (size_t)MAX(datatype->extent, -datatype->extent);
    ptrdiff_t low;

    reducer->function = call_program;
    if (datatype->contiguous && (size_t)datatype->true_lb % ALIGNMENT == 0)
        return MPI_SUCCESS;
    reducer->batch = MIN(count, (MPI_Count)MAX(BATCH_BYTES / MAX(stride, 1), 1));
    const size_t room = round_up(datatype_span(datatype, reducer->batch, &low), ALIGNMENT) + ALIGNMENT;
    char *memory = reducer->memory = room <= SIZE_MAX / 2 ? calloc(2, room) : NULL;
    if (!memory)
        return error_no_memory();
    /* Displacement 0 is aligned, as in a buffer of the program's. */
    for (size_t i = 0; i < 2; i++)
        reducer->operands[i] = nest_address(memory + i * room + (size_t)low % ALIGNMENT, -low);
    return MPI_SUCCESS;
}

int reducer_init(reducer_t *reducer, const op_t *op, const datatype_t *datatype, MPI_Count count)
{
    *reducer = (reducer_t){.op = op, .datatype = datatype, .type = COMM_UINT8, .native = COMM_BOR, .elements = 1};
    if (count && datatype->size)
        return op->name ? init_predefined(reducer) : init_program(reducer, count);
    /* With nothing to reduce, members need agree on nothing. */
    reducer->elements = 0;
    return MPI_SUCCESS;
}

void reducer_clear(reducer_t *reducer)
{
    free(reducer->memory);
}

int reducer_open(reducer_t *reducer)
{
    const op_t *op = reducer->op;
    char name[2 * MPI_MAX_OBJECT_NAME];

    if (!reducer->function)
        return MPI_SUCCESS;
    /* Members may pass different functions, so all have one name. Rank order is right whether they commute or not. */
    if (!op->name)
        return error_check(comm_op_create("user-defined", call_program, reducer, (size_t)reducer->datatype->size,
                                          COMM_OP_IN_CALLS, &reducer->native));
    const datatype_t *named = reducer->datatype->element;
    snprintf(name, sizeof name, "%s of a %d-byte Fortran type", op->name, (int)named->size);
    return error_check(comm_op_create(name, reducer->function, (void *)op, (size_t)named->size, COMM_OP_COMMUTATIVE,
                                      &reducer->native));
}

void reducer_close(const reducer_t *reducer)
{
    if (reducer->function)
        comm_op_free(reducer->native);
}

static comm_status_t reduce_pieces(const reducer_t *reducer, const comm_data_t *in, const comm_data_t *inout)
{
    const size_t unit = (size_t)reducer->datatype->element->extent;
    _Alignas(ALIGNMENT) char left[4 * KIB], right[4 * KIB];
    comm_status_t status = COMM_OK;

    if (!in->packer && !inout->packer)
        return comm_reduce_local(in->base, inout->base, in->length / unit, reducer->type, reducer->native);
    for (size_t done = 0; done < in->length && status == COMM_OK; done += sizeof left) {
        const size_t length = MIN(in->length - done, sizeof left);

        datatype_pack(in, done, left, length);
        datatype_pack(inout, done, right, length);
        status = comm_reduce_local(left, right, length / unit, reducer->type, reducer->native);
        datatype_unpack(inout, done, right, length);
    }
    return status;
}

int mpi_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count, datatype_t *datatype, op_t *op)
{
    comm_data_t in, inout;
    reducer_t reducer;
    int code = datatype_describe(inbuf, count, datatype, &(buffer_names_t){"inbuf", "count", "datatype"}, &in);

    if (code == MPI_SUCCESS)
        code = datatype_describe(inoutbuf, count, datatype, &(buffer_names_t){"inoutbuf", "count", "datatype"}, &inout);
    if (code != MPI_SUCCESS || !in.length)
        return code;
    if (inbuf == inoutbuf)
        return error_make(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
    if (!op->name) {
        op_call(op, inbuf, inoutbuf, count, datatype);
        return MPI_SUCCESS;
    }
    code = reducer_init(&reducer, op, datatype, count);
    if (code == MPI_SUCCESS && (code = reducer_open(&reducer)) == MPI_SUCCESS) {
        in = reducer_data(&reducer, inbuf, count, in);
        inout = reducer_data(&reducer, inoutbuf, count, inout);
        code = error_check(reduce_pieces(&reducer, &in, &inout));
        reducer_close(&reducer);
    }
    reducer_clear(&reducer);
    return code;
}
