/* What the constructors of derived datatypes share. */
#ifndef MPI_DATATYPE_DERIVED_H
#define MPI_DATATYPE_DERIVED_H

#include "mpi/base/argument.h"
#include "mpi/datatype/datatype.h"

/* The arrays of MPI_Type_get_contents_c that hold numbers. */
typedef enum {
    ARRAY_INTEGERS,
    ARRAY_ADDRESSES,
    ARRAY_LARGE_COUNTS,
} array_t;

/* One argument of a constructor, of `count` numbers. */
typedef struct {
    const char *name;
    array_t array;
    size_t count;
    numbers_t numbers;
} argument_t;

enum {
    ARGUMENTS_MAX = 8 /* of MPI_Type_create_darray */
};

/* A constructor's call, as MPI_Type_get_contents gives it back. */
typedef struct {
    int combiner;
    argument_t arguments[ARGUMENTS_MAX]; /* in order, up to the first with no name */
    datatype_t *const *types;
    size_t type_count;
} recipe_t;

/* Arguments in a recipe. Those of counts and addresses need the constructor's `large`. */
#define ARGUMENT(name, array, count, ...) ((argument_t){name, array, (size_t)(count), __VA_ARGS__})
#define OR_LARGE(array) (large ? ARRAY_LARGE_COUNTS : array)
#define ONE_INT(number) ARGUMENT(#number, ARRAY_INTEGERS, 1, {&number, sizeof number})
#define ONE_COUNT(number) ARGUMENT(#number, OR_LARGE(ARRAY_INTEGERS), 1, {&number, sizeof number})
#define ONE_ADDRESS(number) ARGUMENT(#number, OR_LARGE(ARRAY_ADDRESSES), 1, {&number, sizeof number})
#define INTS(ints, count) ARGUMENT(#ints, ARRAY_INTEGERS, count, {ints, sizeof(int)})
#define COUNTS(numbers, count) ARGUMENT(#numbers, OR_LARGE(ARRAY_INTEGERS), count, numbers)
#define ADDRESSES(numbers, count) ARGUMENT(#numbers, OR_LARGE(ARRAY_ADDRESSES), count, numbers)

struct contents {
    arena_t arena;   /* holds this struct too */
    recipe_t recipe; /* it holds its types, into whose arenas the map points */
    /* The references that are the program's, which are all that MPI_Type_free may drop. */
    _Atomic uint32_t handles;
    datatype_t *next_f90;
    bool f90; /* from MPI_Type_create_f90_real or its kin, and so predefined */
};

static inline datatype_t *datatype_find(MPI_Datatype handle)
{
    return object_find(KIND_DATATYPE, HANDLE_VALUE(handle));
}

/* Checks that no array of a recipe is NULL. */
int recipe_check(const recipe_t *recipe);

/* Makes a type from a map and a copy of the recipe, or reports how the arena has failed. Either way it takes the arena.
 * It may be called under the layer's lock. */
int datatype_create(arena_t *arena, const typemap_t *map, const recipe_t *recipe, datatype_t **newtype);

/* Sets all that follows from the map. */
void datatype_set_map(datatype_t *type, const typemap_t *map, nest_t tiled);

#endif
