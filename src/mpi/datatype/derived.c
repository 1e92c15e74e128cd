/* The life of a derived datatype, and what it remembers of its constructor. */
#include "mpi/datatype/derived.h"

#include "calls.h"
#include "mpi/pt2pt/shortcut.h"

#define EACH_ARGUMENT(type, argument, recipe)                                                                          \
    for (type *argument = (recipe)->arguments; argument < (recipe)->arguments + ARGUMENTS_MAX && argument->name;       \
         argument++)

int recipe_check(const recipe_t *recipe)
{
    EACH_ARGUMENT (const argument_t, argument, recipe) {
        if (argument->count && !argument->numbers.values)
            return argument_pointer(false, argument->name);
    }
    return MPI_SUCCESS;
}

static void *duplicate(arena_t *arena, const void *items, size_t count, size_t size)
{
    void *copy = count ? arena_alloc(arena, count, size) : NULL;

    return copy ? memcpy(copy, items, count * size) : NULL;
}

static recipe_t copy_recipe(arena_t *arena, recipe_t recipe)
{
    EACH_ARGUMENT (argument_t, argument, &recipe)
        argument->numbers.values = duplicate(arena, argument->numbers.values, argument->count, argument->numbers.width);
    recipe.types = duplicate(arena, recipe.types, recipe.type_count, sizeof *recipe.types);
    return recipe;
}

void datatype_set_map(datatype_t *type, const typemap_t *map, nest_t tiled)
{
    type->contiguous =
        nest_is_block(&map->nest) && (!map->nest.count || (ptrdiff_t)map->nest.length == typemap_extent(map));
    type->size = (MPI_Count)typemap_size(map);
    type->lb = map->lb;
    type->extent = typemap_extent(map);
    type->true_lb = map->true_lb;
    type->true_extent = map->true_ub - map->true_lb;
    type->tiled = tiled;
    type->map = *map;
    type->element = type->size ? map->signature.unit->owner : NULL;
}

static void destroy(object_t *object)
{
    datatype_t *type = (datatype_t *)object;
    const recipe_t *recipe = &type->contents->recipe;
    arena_t arena = type->contents->arena;

    for (size_t i = 0; i < recipe->type_count; i++)
        object_release(recipe->types[i]);
    shortcut_remove(object);
    attributes_discard(&type->attributes);
    arena_free(&arena);
    free(type);
}

int datatype_create(arena_t *arena, const typemap_t *map, const recipe_t *recipe, datatype_t **newtype)
{
    const nest_t tiled = nest_tile(arena, map->nest, typemap_extent(map));
    const recipe_t copy = copy_recipe(arena, *recipe);
    contents_t *contents = arena_alloc(arena, 1, sizeof *contents);
    datatype_t *type = contents && !arena_failed(arena) ? object_create(KIND_DATATYPE, sizeof *type, destroy) : NULL;

    if (!type) {
        arena_free(arena);
        return arena->overflow ? error_make(MPI_ERR_ARG, "the new type's size or bounds would not fit in MPI_Aint")
                               : error_no_memory();
    }
    for (size_t i = 0; i < copy.type_count; i++)
        object_hold(copy.types[i]);
    *contents = (contents_t){.arena = *arena, .recipe = copy, .handles = 1};
    datatype_set_map(type, map, tiled);
    type->contents = contents;
    *newtype = type;
    return MPI_SUCCESS;
}

/* The constructor has done all the work. */
int mpi_type_commit(datatype_t *datatype)
{
    if (!datatype->committed) /* other threads may be reading one that is */
        datatype->committed = true;
    shortcut_add_datatype(datatype);
    return MPI_SUCCESS;
}

static bool is_predefined(const datatype_t *type)
{
    return !type->contents || type->contents->f90;
}

int mpi_type_free(datatype_t *datatype)
{
    if (is_predefined(datatype))
        return error_make(MPI_ERR_TYPE, "datatype is predefined, and cannot be freed");
    if (!datatype->contents->handles)
        return error_make(MPI_ERR_TYPE, "datatype has been freed already");
    /* Attributes go with the program's last handle, so their callbacks never run where an operation ends. */
    if (--datatype->contents->handles == 0) {
        const int code = attributes_clear(&datatype->object, &datatype->attributes);
        if (code != MPI_SUCCESS) {
            datatype->contents->handles++;
            return code;
        }
    }
    object_release(datatype);
    return MPI_SUCCESS;
}

int mpi_type_dup(datatype_t *oldtype, datatype_t **newtype)
{
    const recipe_t recipe = {MPI_COMBINER_DUP, .types = &oldtype, 1};
    int code = datatype_create(&(arena_t){0}, &oldtype->map, &recipe, newtype);

    if (code != MPI_SUCCESS)
        return code;
    if (oldtype->committed)
        mpi_type_commit(*newtype);
    code = attributes_copy(&oldtype->object, &oldtype->attributes, &(*newtype)->attributes);
    if (code != MPI_SUCCESS) {
        attributes_clear(&(*newtype)->object, &(*newtype)->attributes);
        object_release(*newtype);
    }
    return code;
}

static const recipe_t *recipe_of(const datatype_t *type)
{
    static const recipe_t named = {.combiner = MPI_COMBINER_NAMED};

    return type->contents ? &type->contents->recipe : &named;
}

static MPI_Count count_numbers(const datatype_t *type, array_t array)
{
    size_t count = 0;

    EACH_ARGUMENT (const argument_t, argument, recipe_of(type))
        count += argument->array == array ? argument->count : 0;
    return (MPI_Count)count;
}

static int check_not_large(const datatype_t *type)
{
    if (count_numbers(type, ARRAY_LARGE_COUNTS))
        return error_make(MPI_ERR_TYPE, "datatype was made with large counts, so it needs the call that ends in _c");
    return MPI_SUCCESS;
}

int mpi_type_get_envelope_c(datatype_t *datatype, MPI_Count *num_integers, MPI_Count *num_addresses,
                            MPI_Count *num_large_counts, MPI_Count *num_datatypes, int *combiner)
{
    *num_integers = count_numbers(datatype, ARRAY_INTEGERS);
    *num_addresses = count_numbers(datatype, ARRAY_ADDRESSES);
    *num_large_counts = count_numbers(datatype, ARRAY_LARGE_COUNTS);
    *num_datatypes = (MPI_Count)recipe_of(datatype)->type_count;
    *combiner = recipe_of(datatype)->combiner;
    return MPI_SUCCESS;
}

int mpi_type_get_envelope(datatype_t *datatype, int *num_integers, int *num_addresses, int *num_datatypes,
                          int *combiner)
{
    *num_integers = argument_narrow(count_numbers(datatype, ARRAY_INTEGERS));
    *num_addresses = argument_narrow(count_numbers(datatype, ARRAY_ADDRESSES));
    *num_datatypes = argument_narrow((MPI_Count)recipe_of(datatype)->type_count);
    *combiner = recipe_of(datatype)->combiner;
    return check_not_large(datatype);
}

static int check_room(const void *array, MPI_Count room, MPI_Count needed, const char *name)
{
    if (room < needed)
        return error_make(MPI_ERR_ARG, "max_%s is %lld, and the type has %lld", name, (long long)room,
                          (long long)needed);
    return argument_pointer(array || !needed, name);
}

/* The program gets the very types that it gave, and one more reference to each that is derived. */
static MPI_Datatype hand_out(datatype_t *type)
{
    if (!is_predefined(type)) {
        object_hold(type);
        type->contents->handles++;
    }
    return HANDLE_OF(MPI_Datatype, KIND_DATATYPE, type);
}

int mpi_type_get_contents_c(datatype_t *datatype, MPI_Count max_integers, MPI_Count max_addresses,
                            MPI_Count max_large_counts, MPI_Count max_datatypes, int integers[], MPI_Aint addresses[],
                            MPI_Count large_counts[], MPI_Datatype datatypes[])
{
    const recipe_t *recipe = recipe_of(datatype);

    if (!datatype->contents)
        return error_make(MPI_ERR_TYPE, "datatype is a named type, which has no contents");
    int code = check_room(integers, max_integers, count_numbers(datatype, ARRAY_INTEGERS), "integers");
    if (code == MPI_SUCCESS)
        code = check_room(addresses, max_addresses, count_numbers(datatype, ARRAY_ADDRESSES), "addresses");
    if (code == MPI_SUCCESS)
        code = check_room(large_counts, max_large_counts, count_numbers(datatype, ARRAY_LARGE_COUNTS), "large_counts");
    if (code == MPI_SUCCESS)
        code = check_room(datatypes, max_datatypes, (MPI_Count)recipe->type_count, "datatypes");
    if (code != MPI_SUCCESS)
        return code;

    EACH_ARGUMENT (const argument_t, argument, recipe) {
        for (size_t i = 0; i < argument->count; i++) {
            const MPI_Count number = numbers_at(argument->numbers, i);
            if (argument->array == ARRAY_INTEGERS)
                *integers++ = (int)number;
            else if (argument->array == ARRAY_ADDRESSES)
                *addresses++ = number;
            else
                *large_counts++ = number;
        }
    }
    for (size_t i = 0; i < recipe->type_count; i++)
        datatypes[i] = hand_out(recipe->types[i]);
    return MPI_SUCCESS;
}

int mpi_type_get_contents(datatype_t *datatype, int max_integers, int max_addresses, int max_datatypes, int integers[],
                          MPI_Aint addresses[], MPI_Datatype datatypes[])
{
    const int code = check_not_large(datatype);

    if (code != MPI_SUCCESS)
        return code;
    return mpi_type_get_contents_c(datatype, max_integers, max_addresses, 0, max_datatypes, integers, addresses, NULL,
                                   datatypes);
}
