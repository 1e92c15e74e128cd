/* The types for Fortran's selected_real_kind and selected_int_kind, with gfortran's kinds. Each is made once, and
 * stays. */
#include <float.h>

#include "calls.h"
#include "mpi/datatype/derived.h"

static datatype_t *made; /* the last, under the layer's lock */

static bool has_recipe(const datatype_t *type, const recipe_t *recipe)
{
    const recipe_t *own = &type->contents->recipe;

    if (own->combiner != recipe->combiner)
        return false;
    for (size_t i = 0; recipe->arguments[i].name; i++) {
        if (numbers_at(own->arguments[i].numbers, 0) != numbers_at(recipe->arguments[i].numbers, 0))
            return false;
    }
    return true;
}

static int find_or_create(const recipe_t *recipe, MPI_Datatype named, datatype_t **newtype)
{
    int code = MPI_SUCCESS;

    layer_lock();
    datatype_t *type = made;
    while (type && !has_recipe(type, recipe))
        type = type->contents->next_f90;
    if (!type && (code = datatype_create(&(arena_t){0}, &datatype_find(named)->map, recipe, &type)) == MPI_SUCCESS) {
        type->committed = type->contents->f90 = true;
        type->contents->next_f90 = made;
        made = type;
    }
    layer_unlock();
    *newtype = type;
    return code;
}

static int create_floating(int combiner, int p, int r, datatype_t **newtype)
{
    static const struct {
        int precision, range;
        MPI_Datatype real, complex;
    } kinds[] = {
        {6, 37, MPI_REAL4, MPI_COMPLEX8},
        {15, 307, MPI_REAL8, MPI_COMPLEX16},
        {LDBL_DIG, 4931, MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX},
        {33, 4931, MPI_REAL16, MPI_COMPLEX32},
    };
    const recipe_t recipe = {combiner, {ONE_INT(p), ONE_INT(r)}, NULL, 0};

    if (p == MPI_UNDEFINED && r == MPI_UNDEFINED)
        return error_make(MPI_ERR_ARG, "p and r are both MPI_UNDEFINED");
    /* MPI_UNDEFINED is negative, so any kind satisfies it. */
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (p <= kinds[i].precision && r <= kinds[i].range)
            return find_or_create(&recipe, combiner == MPI_COMBINER_F90_REAL ? kinds[i].real : kinds[i].complex,
                                  newtype);
    }
    return error_make(MPI_ERR_ARG, "p is %d and r is %d, and no kind has that precision and range", p, r);
}

int mpi_type_create_f90_real(int p, int r, datatype_t **newtype)
{
    return create_floating(MPI_COMBINER_F90_REAL, p, r, newtype);
}

int mpi_type_create_f90_complex(int p, int r, datatype_t **newtype)
{
    return create_floating(MPI_COMBINER_F90_COMPLEX, p, r, newtype);
}

int mpi_type_create_f90_integer(int r, datatype_t **newtype)
{
    static const struct {
        int range;
        MPI_Datatype type;
    } kinds[] = {{2, MPI_INTEGER1}, {4, MPI_INTEGER2}, {9, MPI_INTEGER4}, {18, MPI_INTEGER8}, {38, MPI_INTEGER16}};
    const recipe_t recipe = {MPI_COMBINER_F90_INTEGER, {ONE_INT(r)}, NULL, 0};

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (r <= kinds[i].range)
            return find_or_create(&recipe, kinds[i].type, newtype);
    }
    return error_make(MPI_ERR_ARG, "r is %d, and no kind has that range", r);
}
