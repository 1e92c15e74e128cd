/* Accumulates. libcomm keeps them atomic and in order, and works on their packed form. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/op/reducer.h"
#include "mpi/rma/site.h"

/* A buffer at the origin. */
typedef struct {
    const void *address;
    MPI_Count count;
    const datatype_t *type;
} buffer_t;

static const form_t no_request = {FORM_BLOCKING, NULL};

static bool is_op(const op_t *op, MPI_Op handle)
{
    return op->object.handle == HANDLE_VALUE(handle);
}

static bool is_integer(const datatype_t *named)
{
    return named->number <= NUMBER_UNSIGNED && !(named->category & (CATEGORY_PAIR | CATEGORY_COMPLEX));
}

/* For what needs no arithmetic, one of libcomm's types that has this one's packed size. Mixed data counts as bytes. */
static comm_type_t type_of_size(const datatype_t *named)
{
    switch (named ? named->size : 1) {
    case 2:
        return COMM_UINT16;
    case 4:
        return COMM_UINT32;
    case 6:
        return COMM_INT16_INT;
    case 8:
        return is_integer(named) ? COMM_UINT64 : COMM_DOUBLE;
    case 12:
        return COMM_INT64_INT;
    case 16:
        return COMM_DOUBLE_COMPLEX;
    case 20:
        return COMM_LONG_DOUBLE_INT;
    case 32:
        return COMM_LONG_DOUBLE_COMPLEX;
    default:
        return COMM_UINT8;
    }
}

/* For the Fortran types that libcomm lacks: the origin combines them, under the lock of the memory's own region. */
static int combine_here(const site_t *site, const comm_access_t *access, reducer_t *reducer)
{
    const size_t length = site->length;
    char *memory = malloc(2 * length);
    comm_access_t step = {.action = COMM_FETCH, .type = access->type, .result = {.base = memory, .length = length}};

    if (!memory)
        return error_no_memory();
    datatype_pack(&access->operand, 0, memory + length, length);
    int code = reducer_open(reducer);
    if (code != MPI_SUCCESS)
        goto free_memory;
    if ((code = error_check(comm_lock(layer_context, site->key, COMM_LOCK_EXCLUSIVE))) != MPI_SUCCESS)
        goto close_reducer;
    if ((code = site_access(site, &step, NULL, NULL, true, no_request)) == MPI_SUCCESS) {
        datatype_unpack(&access->result, 0, memory, access->result.length);
        code = error_check(comm_reduce_local(memory + length, memory, length / (size_t)site->type->element->size,
                                             reducer->type, reducer->native));
    }
    step = (comm_access_t){.action = COMM_REPLACE, .type = access->type, .operand = step.result};
    if (code == MPI_SUCCESS)
        code = site_access(site, &step, NULL, NULL, true, no_request);
    comm_unlock(layer_context, site->key);
close_reducer:
    reducer_close(reducer);
free_memory:
    free(memory);
    return code;
}

/* Under the hint comm_nic_atomics, 64-bit integers take libcomm's atomics, which a network card can do. */
static int use_atomic(const site_t *site, const comm_access_t *access)
{
    static const int atomics[COMM_LXOR + 1] = {[COMM_SUM] = COMM_ATOMIC_ADD + 1,
                                               [COMM_BAND] = COMM_ATOMIC_AND + 1,
                                               [COMM_BOR] = COMM_ATOMIC_OR + 1,
                                               [COMM_BXOR] = COMM_ATOMIC_XOR + 1};
    const int atomic = access->action == COMM_REPLACE ? COMM_ATOMIC_SWAP : atomics[access->op] - 1;
    uint64_t operand = 0, old = 0;

    if (site->length != sizeof operand || atomic < 0)
        return error_make(MPI_ERR_UNSUPPORTED_OPERATION,
                          "under comm_nic_atomics, 64-bit integers are accumulated one at a time, and with MPI_SUM, "
                          "MPI_REPLACE, MPI_NO_OP or a bitwise operator");
    datatype_pack(&access->operand, 0, &operand, access->operand.length);
    const comm_status_t status =
        access->action == COMM_COMPARE_SWAP
            ? comm_compare_swap(layer_context, site->key, site->offset, access->expected, operand, &old)
            : comm_atomic(layer_context, site->key, site->offset, (comm_atomic_t)atomic, operand, &old);
    datatype_unpack(&access->result, 0, &old, access->result.length);
    return error_check(status);
}

static int carry_out(const site_t *site, comm_access_t *access, const datatype_t *origin, const datatype_t *result,
                     form_t form)
{
    if (!(site->win->offers[site->rank].flags & OFFER_NIC_ATOMICS) ||
        (access->type != COMM_INT64 && access->type != COMM_UINT64))
        return site_access(site, access, origin, result, site->base != NULL, form);
    const int code = use_atomic(site, access);
    return code == MPI_SUCCESS ? site_done(form) : code;
}

static int describe(const site_t *site, const buffer_t *origin, const buffer_t *result, comm_access_t *access)
{
    static const buffer_names_t names[] = {{"origin_addr", "origin_count", "origin_datatype"},
                                           {"result_addr", "result_count", "result_datatype"}};
    int code = MPI_SUCCESS;

    if (access->action != COMM_FETCH)
        code = datatype_describe(origin->address, origin->count, origin->type, &names[0], &access->operand);
    if (code == MPI_SUCCESS && result)
        code = datatype_describe(result->address, result->count, result->type, &names[1], &access->result);
    if (code != MPI_SUCCESS)
        return code;
    if (access->operand.length > site->length || (result && access->result.length < site->length))
        return error_make(MPI_ERR_TRUNCATE, "the target has %zu bytes, the origin %zu and the result %zu", site->length,
                          access->operand.length, access->result.length);
    access->result.length = MIN(access->result.length, site->length);
    return MPI_SUCCESS;
}

static int reduce(site_t *site, comm_access_t *access, const op_t *op, const buffer_t *origin, const datatype_t *result,
                  form_t form)
{
    const datatype_t *named = site->type->element, *given = origin->type->element;
    reducer_t reducer;

    if (!named || !given || named->size != given->size || is_integer(named) != is_integer(given))
        return error_make(MPI_ERR_TYPE, "the origin's and the target's datatype are not made of one predefined type");
    int code = reducer_init(&reducer, op, named, 1);
    if (code == MPI_SUCCESS && reducer.function) {
        site->length = access->operand.length;
        code = combine_here(site, access, &reducer);
        code = code == MPI_SUCCESS ? site_done(form) : code;
    } else if (code == MPI_SUCCESS) {
        access->type = reducer.type;
        access->op = reducer.native;
        code = carry_out(site, access, origin->type, result, form);
    }
    reducer_clear(&reducer);
    return code;
}

/* `result` is NULL for MPI_Accumulate. */
static int accumulate(const buffer_t *origin, const buffer_t *result, site_t *site, const op_t *op, form_t form)
{
    const datatype_t *result_type = result ? result->type : NULL;
    const comm_action_t action = is_op(op, MPI_NO_OP)     ? COMM_FETCH
                                 : is_op(op, MPI_REPLACE) ? COMM_REPLACE
                                                          : COMM_ACCUMULATE;
    comm_access_t access;

    access_init(&access, action, type_of_size(site->type->element), 0);
    if (!op->name || (access.action == COMM_FETCH && !result))
        return error_make(MPI_ERR_OP, "op is %s", op->name ? "MPI_NO_OP, and there is no result" : "not predefined");
    int code = site_find(site);
    if (code != MPI_SUCCESS || site->rank == MPI_PROC_NULL ||
        (code = describe(site, origin, result, &access)) != MPI_SUCCESS)
        return code == MPI_SUCCESS ? site_done(form) : code;
    /* Elements that a shorter origin leaves alone are fetched too. */
    if (access.result.length > access.operand.length && access.action != COMM_FETCH) {
        comm_access_t fetch = {
            .action = COMM_FETCH, .type = access.type, .flags = access.flags, .result = access.result};
        if ((code = site_access(site, &fetch, NULL, NULL, true, no_request)) != MPI_SUCCESS)
            return code;
        access.result.length = access.operand.length;
    }
    if (!access.operand.length && !access.result.length)
        return site_done(form);
    return access.action == COMM_ACCUMULATE ? reduce(site, &access, op, origin, result_type, form)
                                            : carry_out(site, &access, origin->type, result_type, form);
}

int mpi_accumulate(const void *origin_addr, MPI_Count origin_count, datatype_t *origin_datatype, int target_rank,
                   MPI_Aint target_disp, MPI_Count target_count, datatype_t *target_datatype, op_t *op, window_t *win,
                   form_t form)
{
    site_t site;

    site_init(&site, win, target_rank, target_disp, target_count, target_datatype);
    return accumulate(&(buffer_t){origin_addr, origin_count, origin_datatype}, NULL, &site, op, form);
}

int mpi_get_accumulate(const void *origin_addr, MPI_Count origin_count, datatype_t *origin_datatype, void *result_addr,
                       MPI_Count result_count, datatype_t *result_datatype, int target_rank, MPI_Aint target_disp,
                       MPI_Count target_count, datatype_t *target_datatype, op_t *op, window_t *win, form_t form)
{
    const buffer_t result = {result_addr, result_count, result_datatype};
    site_t site;

    site_init(&site, win, target_rank, target_disp, target_count, target_datatype);
    return accumulate(&(buffer_t){origin_addr, origin_count, origin_datatype}, &result, &site, op, form);
}

int mpi_fetch_and_op(const void *origin_addr, void *result_addr, datatype_t *datatype, int target_rank,
                     MPI_Aint target_disp, op_t *op, window_t *win)
{
    if (!datatype->element || datatype->element->size != datatype->size)
        return error_make(MPI_ERR_TYPE, "datatype is not one element of a predefined type");
    return mpi_get_accumulate(origin_addr, 1, datatype, result_addr, 1, datatype, target_rank, target_disp, 1, datatype,
                              op, win, no_request);
}

int mpi_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr, datatype_t *datatype,
                         int target_rank, MPI_Aint target_disp, window_t *win)
{
    const size_t size = (size_t)datatype->size;
    comm_access_t access;
    site_t site;

    if (datatype->element != datatype || !datatype->category || !is_integer(datatype) || size > sizeof access.expected)
        return error_make(MPI_ERR_TYPE, "datatype is not a predefined integer, logical or byte of up to 8 bytes");
    site_init(&site, win, target_rank, target_disp, 1, datatype);
    const int code = site_find(&site);
    if (code != MPI_SUCCESS || !site.length)
        return code;
    if (!origin_addr || !compare_addr || !result_addr)
        return error_make(MPI_ERR_ARG, "origin_addr, compare_addr or result_addr is NULL");
    access_init(&access, COMM_COMPARE_SWAP, type_of_size(datatype), 0);
    access.operand = (comm_data_t){.base = (void *)origin_addr, .length = size};
    access.result = (comm_data_t){.base = result_addr, .length = size};
    memcpy(&access.expected, compare_addr, size);
    return carry_out(&site, &access, NULL, NULL, no_request);
}
