/* A datatype as it lies in a file of another representation. Its constructors are called again, on blocks of bytes in
 * place of the predefined types. So what they count in extents is scaled, and what they count in bytes is not. */
#include "calls.h"
#include "mpi/datatype/derived.h"
#include "mpi/io/datarep.h"

static int construct_struct(const recipe_t *recipe, datatype_t *const *parts, datatype_t **layout)
{
    MPI_Datatype *handles = calloc(recipe->type_count + 1, sizeof *handles);

    if (!handles)
        return error_no_memory();
    for (size_t i = 0; i < recipe->type_count; i++)
        handles[i] = HANDLE_OF(MPI_Datatype, KIND_DATATYPE, parts[i]);
    const int code = mpi_type_create_struct((MPI_Count)recipe->type_count, recipe->arguments[1].numbers,
                                            recipe->arguments[2].numbers, handles, layout, true);
    free(handles);
    return code;
}

static int construct(const recipe_t *recipe, datatype_t *const *parts, datatype_t **layout)
{
    numbers_t list[ARGUMENTS_MAX];
    MPI_Count one[ARGUMENTS_MAX];

    for (size_t i = 0; i < ARGUMENTS_MAX; i++) {
        list[i] = recipe->arguments[i].numbers;
        one[i] = recipe->arguments[i].count ? numbers_at(list[i], 0) : 0;
    }
    switch (recipe->combiner) {
    case MPI_COMBINER_DUP:
        return mpi_type_dup(*parts, layout);
    case MPI_COMBINER_CONTIGUOUS:
        return mpi_type_contiguous(one[0], *parts, layout, true);
    case MPI_COMBINER_VECTOR:
        return mpi_type_vector(one[0], one[1], one[2], *parts, layout, true);
    case MPI_COMBINER_HVECTOR:
        return mpi_type_create_hvector(one[0], one[1], one[2], *parts, layout, true);
    case MPI_COMBINER_INDEXED:
        return mpi_type_indexed(one[0], list[1], list[2], *parts, layout, true);
    case MPI_COMBINER_HINDEXED:
        return mpi_type_create_hindexed(one[0], list[1], list[2], *parts, layout, true);
    case MPI_COMBINER_INDEXED_BLOCK:
        return mpi_type_create_indexed_block(one[0], one[1], list[2], *parts, layout, true);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return mpi_type_create_hindexed_block(one[0], one[1], list[2], *parts, layout, true);
    case MPI_COMBINER_SUBARRAY:
        return mpi_type_create_subarray((int)one[0], list[1], list[2], list[3], (int)one[4], *parts, layout, true);
    case MPI_COMBINER_DARRAY:
        return mpi_type_create_darray((int)one[0], (int)one[1], (int)one[2], list[3], list[4].values, list[5].values,
                                      list[6].values, (int)one[7], *parts, layout, true);
    case MPI_COMBINER_RESIZED:
        return mpi_type_create_resized(*parts, one[0], one[1], layout, true);
    case MPI_COMBINER_STRUCT:
        return construct_struct(recipe, parts, layout);
    default:
        return error_make(MPI_ERR_INTERN, "a datatype has the combiner %d", recipe->combiner);
    }
}

static int lay_out_derived(const datarep_t *datarep, const recipe_t *recipe, datatype_t **layout)
{
    datatype_t **parts = calloc(recipe->type_count + 1, sizeof *parts);
    int code = MPI_SUCCESS;

    if (!parts)
        return error_no_memory();
    for (size_t i = 0; code == MPI_SUCCESS && i < recipe->type_count; i++)
        code = datarep_layout(datarep, recipe->types[i], &parts[i]);
    if (code == MPI_SUCCESS)
        code = construct(recipe, parts, layout);
    for (size_t i = 0; i < recipe->type_count; i++)
        object_release(parts[i]);
    free(parts);
    return code;
}

/* The predefined types without bytes are the markers of bounds, which a struct has to recognize. */
int datarep_layout(const datarep_t *datarep, datatype_t *type, datatype_t **layout)
{
    const bool derived = type->contents && !type->contents->f90;
    amount_t amount;

    *layout = NULL;
    if (datarep == &datarep_native || (!derived && !type->size)) {
        *layout = object_hold(type);
        return MPI_SUCCESS;
    }
    if (derived)
        return lay_out_derived(datarep, &type->contents->recipe, layout);
    const int code = datarep_measure(datarep, type->map.signature, SIZE_MAX, &amount);
    return code == MPI_SUCCESS ? mpi_type_contiguous((MPI_Count)amount.stored, datatype_find(MPI_BYTE), layout, true)
                               : code;
}
