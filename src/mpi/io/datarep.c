#include "mpi/io/datarep.h"

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/base/errhandler.h"
#include "mpi/datatype/external32.h"

struct datarep {
    char name[MPI_MAX_DATAREP_STRING];
    const datarep_t *next;
    /* The program's. Each pair is for reads, and for writes. */
    MPI_Datarep_conversion_function *convert[2];
    MPI_Datarep_conversion_function_c *convert_large[2];
    MPI_Datarep_extent_function *extent;
    void *state;
};

/* "internal" is external32, as in ROMIO, so that each reads the other's files. */
const datarep_t datarep_native = {.name = "native"};
static const datarep_t internal = {.name = "internal", .next = &datarep_native};
static const datarep_t external32 = {.name = "external32", .next = &internal};
static const datarep_t *newest = &external32; /* under the layer's lock */

static bool is_external32(const datarep_t *datarep)
{
    return datarep == &external32 || datarep == &internal;
}

/* ROMIO takes the predefined names in capitals too. */
static const datarep_t *look_up(const char *name)
{
    const datarep_t *datarep = newest;

    while (datarep && (datarep->extent ? strcmp : strcasecmp)(datarep->name, name) != 0)
        datarep = datarep->next;
    return datarep;
}

int datarep_find(const char *name, const datarep_t **datarep)
{
    if (!name)
        return argument_pointer(false, "datarep");
    layer_lock();
    *datarep = look_up(name);
    layer_unlock();
    return *datarep ? MPI_SUCCESS
                    : error_make(MPI_ERR_UNSUPPORTED_DATAREP, "datarep is \"%.128s\", which is not registered", name);
}

const char *datarep_name(const datarep_t *datarep)
{
    return datarep->name;
}

bool datarep_converts(const datarep_t *datarep, bool writing)
{
    return is_external32(datarep) || datarep->convert[writing] || datarep->convert_large[writing];
}

static int add(const char *name, datarep_t model)
{
    call_raise_on(&errhandler_no_file);
    if (!name || !model.extent)
        return argument_pointer(false, name ? "extent_fn" : "datarep");
    if (!*name || strlen(name) >= sizeof model.name)
        return error_make(MPI_ERR_ARG, "datarep has %zu characters, not 1 to %zu", strlen(name), sizeof model.name - 1);
    datarep_t *datarep = malloc(sizeof *datarep);
    if (!datarep)
        return error_no_memory();
    memcpy(model.name, name, strlen(name) + 1);
    layer_lock();
    const bool known = look_up(name) != NULL;
    model.next = newest;
    *datarep = model;
    if (!known)
        newest = datarep;
    layer_unlock();
    if (!known)
        return MPI_SUCCESS;
    free(datarep);
    return error_make(MPI_ERR_DUP_DATAREP, "datarep is \"%s\"", name);
}

int mpi_register_datarep(const char *datarep, MPI_Datarep_conversion_function *read_fn,
                         MPI_Datarep_conversion_function *write_fn, MPI_Datarep_extent_function *extent_fn,
                         void *extra_state)
{
    return add(datarep, (datarep_t){.convert = {read_fn, write_fn}, .extent = extent_fn, .state = extra_state});
}

int mpi_register_datarep_c(const char *datarep, MPI_Datarep_conversion_function_c *read_fn,
                           MPI_Datarep_conversion_function_c *write_fn, MPI_Datarep_extent_function *extent_fn,
                           void *extra_state)
{
    return add(datarep, (datarep_t){.convert_large = {read_fn, write_fn}, .extent = extent_fn, .state = extra_state});
}

static int measure_basic(const datarep_t *datarep, const signature_unit_t *basic, amount_t *amount)
{
    const datatype_t *type = basic->owner;
    MPI_Aint extent = (MPI_Aint)(is_external32(datarep) ? basic->external_size : basic->size);
    const int result = datarep->extent
                           ? datarep->extent(HANDLE_OF(MPI_Datatype, KIND_DATATYPE, type), &extent, datarep->state)
                           : MPI_SUCCESS;

    *amount = (amount_t){1, basic->size, (size_t)extent};
    if (result != MPI_SUCCESS || extent <= 0)
        return error_make(extent == MPI_UNDEFINED ? MPI_ERR_VALUE_TOO_LARGE : MPI_ERR_CONVERSION,
                          "the extent function of \"%s\" returned %d for %s, with an extent of %lld", datarep->name,
                          result, type->name, (long long)extent);
    return MPI_SUCCESS;
}

static void add_amount(amount_t *sum, amount_t amount, size_t count)
{
    sum->elements += count * amount.elements;
    sum->native += count * amount.native;
    sum->stored += count * amount.stored;
}

/* It stops at the first part that does not fit whole. */
static int measure_unit(const datarep_t *datarep, const signature_unit_t *unit, size_t limit, amount_t *amount)
{
    if (!unit->part_count)
        return measure_basic(datarep, unit, amount);
    *amount = (amount_t){0};
    for (const signature_t *part = unit->parts; part < unit->parts + unit->part_count; part++) {
        amount_t some;
        const int code = datarep_measure(datarep, *part, limit - amount->stored, &some);
        add_amount(amount, some, 1);
        if (code != MPI_SUCCESS || some.native < signature_size(*part))
            return code;
    }
    return MPI_SUCCESS;
}

int datarep_measure(const datarep_t *datarep, signature_t signature, size_t limit, amount_t *amount)
{
    amount_t unit = {0};
    int code = signature.count ? measure_unit(datarep, signature.unit, SIZE_MAX, &unit) : MPI_SUCCESS;

    *amount = (amount_t){0};
    if (code != MPI_SUCCESS || !unit.stored)
        return code;
    const size_t whole = MIN(signature.count, limit / unit.stored);
    add_amount(amount, unit, whole);
    if (whole < signature.count && signature.unit->part_count) {
        code = measure_unit(datarep, signature.unit, limit - amount->stored, &unit);
        add_amount(amount, unit, 1);
    }
    return code;
}

/* A last unit that is cut short is converted whole, and only its valid elements reach the program. */
static void convert_external32(bool writing, const conversion_t *conversion)
{
    const signature_unit_t *unit = conversion->type->map.signature.unit;
    const size_t length = conversion->amount.native, offset = conversion->first * unit->size;
    const signature_t signature = {unit, (length + unit->size - 1) / unit->size};
    const nest_t packed = nest_block(0, signature_size(signature));

    if (writing) {
        nest_pack(&conversion->type->tiled, conversion->buffer, offset, conversion->scratch, length);
        external32_pack(&packed, signature, conversion->scratch, conversion->stored);
    } else {
        memset((char *)conversion->stored + conversion->amount.stored, 0,
               signature_external_size(signature) - conversion->amount.stored);
        external32_unpack(&packed, signature, conversion->scratch, conversion->stored);
        nest_unpack(&conversion->type->tiled, conversion->buffer, offset, conversion->scratch, length);
    }
}

int datarep_convert(const datarep_t *datarep, bool writing, const conversion_t *conversion)
{
    MPI_Datatype type = HANDLE_OF(MPI_Datatype, KIND_DATATYPE, conversion->type);
    const MPI_Offset position =
        (MPI_Offset)conversion->first * (MPI_Offset)conversion->type->map.signature.unit->elements;
    const MPI_Count count = (MPI_Count)conversion->amount.elements;
    int result = MPI_SUCCESS;

    if (is_external32(datarep))
        convert_external32(writing, conversion);
    else if (datarep->convert_large[writing])
        result = datarep->convert_large[writing](conversion->buffer, type, count, conversion->stored, position,
                                                 datarep->state);
    else if (count <= INT_MAX)
        result = datarep->convert[writing](conversion->buffer, type, (int)count, conversion->stored, position,
                                           datarep->state);
    else
        return error_make(MPI_ERR_VALUE_TOO_LARGE, "datatype is so large that it needs MPI_Register_datarep_c");
    if (result != MPI_SUCCESS)
        return error_make(MPI_ERR_CONVERSION, "the %s function of \"%s\" returned %d", writing ? "write" : "read",
                          datarep->name, result);
    return MPI_SUCCESS;
}
