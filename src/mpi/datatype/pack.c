/* MPI_Pack and its kin. The packed form is the bytes of a message, with no header. */
#include "calls.h"
#include "mpi/datatype/derived.h"
#include "mpi/datatype/external32.h"

/* The argument names of one direction. */
typedef struct {
    bool packing;
    buffer_names_t typed;
    const char *packed, *size;
} direction_t;

static const direction_t packing = {true, {"inbuf", "incount", "datatype"}, "outbuf", "outsize"};
static const direction_t unpacking = {false, {"outbuf", "outcount", "datatype"}, "inbuf", "insize"};

static int check_datarep(const char *datarep)
{
    if (strcmp(datarep, "external32") != 0)
        return error_make(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%.40s\", not \"external32\"", datarep);
    return MPI_SUCCESS;
}

static int check_room(const direction_t *direction, const void *packed, MPI_Count size, MPI_Count position,
                      size_t length)
{
    if (position < 0 || position > size)
        return error_make(MPI_ERR_ARG, "position is %lld, and %s is %lld", (long long)position, direction->size,
                          (long long)size);
    if (length > (size_t)(size - position))
        return error_make(direction->packing ? MPI_ERR_ARG : MPI_ERR_TRUNCATE,
                          "%s is %lld, and the data takes %zu bytes from position %lld", direction->size,
                          (long long)size, length, (long long)position);
    return argument_pointer(packed || !length, direction->packed);
}

/* `datarep` is NULL for the native form. */
static int convert(const direction_t *direction, const char *datarep, const void *buffer, MPI_Count count,
                   const datatype_t *type, const void *packed, MPI_Count size, MPI_Count *position)
{
    comm_data_t data;
    int code = datarep ? check_datarep(datarep) : MPI_SUCCESS;

    if (code == MPI_SUCCESS)
        code = datatype_describe(buffer, count, type, &direction->typed, &data);
    if (code != MPI_SUCCESS)
        return code;

    const signature_t signature = {type->map.signature.unit, type->map.signature.count * (size_t)count};
    const size_t length = datarep ? signature_external_size(signature) : data.length;
    char *at = nest_address(packed, *position);

    code = check_room(direction, packed, size, *position, length);
    if (code != MPI_SUCCESS)
        return code;
    if (datarep && direction->packing)
        external32_pack(&type->tiled, signature, buffer, at);
    else if (datarep)
        external32_unpack(&type->tiled, signature, (void *)buffer, at);
    else if (direction->packing)
        datatype_pack(&data, 0, at, length);
    else
        datatype_unpack(&data, 0, at, length);
    *position += (MPI_Count)length;
    return MPI_SUCCESS;
}

int mpi_pack(const void *inbuf, MPI_Count incount, datatype_t *datatype, void *outbuf, MPI_Count outsize,
             MPI_Count *position, communicator_t *comm)
{
    (void)comm;
    return convert(&packing, NULL, inbuf, incount, datatype, outbuf, outsize, position);
}

int mpi_unpack(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf, MPI_Count outcount,
               datatype_t *datatype, communicator_t *comm)
{
    (void)comm;
    return convert(&unpacking, NULL, outbuf, outcount, datatype, inbuf, insize, position);
}

int mpi_pack_external(const char *datarep, const void *inbuf, MPI_Count incount, datatype_t *datatype, void *outbuf,
                      MPI_Count outsize, MPI_Count *position)
{
    return convert(&packing, datarep, inbuf, incount, datatype, outbuf, outsize, position);
}

int mpi_unpack_external(const char *datarep, const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
                        MPI_Count outcount, datatype_t *datatype)
{
    return convert(&unpacking, datarep, outbuf, outcount, datatype, inbuf, insize, position);
}

static int multiply_size(MPI_Count incount, size_t each, MPI_Count *size)
{
    if (__builtin_mul_overflow(incount, each, size))
        return error_make(MPI_ERR_COUNT, "incount is %lld, and no memory holds so many of datatype",
                          (long long)incount);
    return MPI_SUCCESS;
}

int mpi_pack_size(MPI_Count incount, datatype_t *datatype, communicator_t *comm, MPI_Count *size)
{
    (void)comm;
    return multiply_size(incount, (size_t)datatype->size, size);
}

int mpi_pack_external_size(const char *datarep, MPI_Count incount, datatype_t *datatype, MPI_Count *size)
{
    const int code = check_datarep(datarep);

    return code == MPI_SUCCESS ? multiply_size(incount, signature_external_size(datatype->map.signature), size) : code;
}
