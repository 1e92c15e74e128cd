/* The constructors of datatypes from blocks of others. */
#include "calls.h"
#include "mpi/datatype/derived.h"

static int check_blocklength(MPI_Count blocklength)
{
    return blocklength >= 0 ? MPI_SUCCESS : error_make(MPI_ERR_ARG, "blocklength is %lld", (long long)blocklength);
}

int mpi_type_contiguous(MPI_Count count, datatype_t *oldtype, datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_CONTIGUOUS, {ONE_COUNT(count)}, &oldtype, 1};
    arena_t arena = {0};
    const typemap_t map = typemap_repeat(&arena, &oldtype->map, 0, (size_t)count, oldtype->extent);

    return datatype_create(&arena, &map, &recipe, newtype);
}

/* The stride is in units of `unit` bytes. */
static int create_vector(const recipe_t *recipe, MPI_Count count, MPI_Count blocklength, MPI_Count stride,
                         MPI_Count unit, datatype_t **newtype)
{
    const datatype_t *oldtype = recipe->types[0];
    arena_t arena = {0};

    if (blocklength < 0)
        return check_blocklength(blocklength);
    const typemap_t block = typemap_repeat(&arena, &oldtype->map, 0, (size_t)blocklength, oldtype->extent);
    const typemap_t map =
        typemap_repeat(&arena, &block, 0, (size_t)count, count > 1 ? arena_mul(&arena, stride, unit) : 0);
    return datatype_create(&arena, &map, recipe, newtype);
}

int mpi_type_vector(MPI_Count count, MPI_Count blocklength, MPI_Count stride, datatype_t *oldtype, datatype_t **newtype,
                    bool large)
{
    const recipe_t recipe = {
        MPI_COMBINER_VECTOR, {ONE_COUNT(count), ONE_COUNT(blocklength), ONE_COUNT(stride)}, &oldtype, 1};

    return create_vector(&recipe, count, blocklength, stride, oldtype->extent, newtype);
}

int mpi_type_create_hvector(MPI_Count count, MPI_Count blocklength, MPI_Count stride, datatype_t *oldtype,
                            datatype_t **newtype, bool large)
{
    const recipe_t recipe = {
        MPI_COMBINER_HVECTOR, {ONE_COUNT(count), ONE_COUNT(blocklength), ONE_ADDRESS(stride)}, &oldtype, 1};

    return create_vector(&recipe, count, blocklength, stride, 1, newtype);
}

/* The recipe of a list has the count, then the length of each block or of all, and then the displacements. */
enum {
    LIST_LENGTHS = 1,
    LIST_DISPLACEMENTS
};

static int check_list(const recipe_t *recipe)
{
    const argument_t *lengths = &recipe->arguments[LIST_LENGTHS];
    const int code = recipe_check(recipe);

    for (size_t i = 0; code == MPI_SUCCESS && i < lengths->count; i++) {
        const MPI_Count length = numbers_at(lengths->numbers, i);
        if (length < 0)
            return lengths->count == 1 ? check_blocklength(length)
                                       : error_make(MPI_ERR_ARG, "blocklengths[%zu] is %lld", i, (long long)length);
    }
    return code;
}

/* The displacements are in units of `unit` bytes. */
static typemap_t join_blocks(arena_t *arena, const recipe_t *recipe, MPI_Count unit)
{
    const argument_t *lengths = &recipe->arguments[LIST_LENGTHS];
    const argument_t *displacements = &recipe->arguments[LIST_DISPLACEMENTS];
    typemap_join_t join = {0};

    for (size_t i = 0; i < displacements->count; i++) {
        const datatype_t *type = recipe->types[recipe->type_count == 1 ? 0 : i];
        const size_t length = (size_t)numbers_at(lengths->numbers, lengths->count == 1 ? 0 : i);
        if (length)
            typemap_join_add(arena, &join, &type->map, arena_mul(arena, numbers_at(displacements->numbers, i), unit),
                             length);
    }
    return typemap_join_end(arena, &join);
}

static int create_indexed(const recipe_t *recipe, MPI_Count unit, datatype_t **newtype)
{
    const int code = check_list(recipe);
    arena_t arena = {0};

    if (code != MPI_SUCCESS)
        return code;
    const typemap_t map = join_blocks(&arena, recipe, unit);
    return datatype_create(&arena, &map, recipe, newtype);
}

int mpi_type_indexed(MPI_Count count, numbers_t blocklengths, numbers_t displacements, datatype_t *oldtype,
                     datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_INDEXED,
                             {ONE_COUNT(count), COUNTS(blocklengths, count), COUNTS(displacements, count)},
                             &oldtype,
                             1};

    return create_indexed(&recipe, oldtype->extent, newtype);
}

int mpi_type_create_hindexed(MPI_Count count, numbers_t blocklengths, numbers_t displacements, datatype_t *oldtype,
                             datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_HINDEXED,
                             {ONE_COUNT(count), COUNTS(blocklengths, count), ADDRESSES(displacements, count)},
                             &oldtype,
                             1};

    return create_indexed(&recipe, 1, newtype);
}

int mpi_type_create_indexed_block(MPI_Count count, MPI_Count blocklength, numbers_t displacements, datatype_t *oldtype,
                                  datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_INDEXED_BLOCK,
                             {ONE_COUNT(count), ONE_COUNT(blocklength), COUNTS(displacements, count)},
                             &oldtype,
                             1};

    return create_indexed(&recipe, oldtype->extent, newtype);
}

int mpi_type_create_hindexed_block(MPI_Count count, MPI_Count blocklength, numbers_t displacements, datatype_t *oldtype,
                                   datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_HINDEXED_BLOCK,
                             {ONE_COUNT(count), ONE_COUNT(blocklength), ADDRESSES(displacements, count)},
                             &oldtype,
                             1};

    return create_indexed(&recipe, 1, newtype);
}

/* MPI-1's markers among a struct's types set its bounds. */
static typemap_t apply_markers(arena_t *arena, const recipe_t *recipe, typemap_t map)
{
#ifdef MPI_LB
    bool has_lb = false, has_ub = false;

    for (size_t i = 0; i < recipe->type_count; i++) {
        const MPI_Count place = numbers_at(recipe->arguments[LIST_DISPLACEMENTS].numbers, i);
        const bool present = numbers_at(recipe->arguments[LIST_LENGTHS].numbers, i) > 0;
        if (present && recipe->types[i] == datatype_find(MPI_LB)) {
            map.lb = has_lb ? MIN(map.lb, place) : place;
            has_lb = true;
        } else if (present && recipe->types[i] == datatype_find(MPI_UB)) {
            map.ub = has_ub ? MAX(map.ub, place) : place;
            has_ub = true;
        }
    }
    if (has_lb || has_ub)
        return typemap_resize(arena, &map, map.lb, arena_sub(arena, map.ub, map.lb));
#else
    (void)arena, (void)recipe;
#endif
    return map;
}

static int find_types(const MPI_Datatype handles[], size_t count, datatype_t **types)
{
    for (size_t i = 0; i < count; i++) {
        if (!(types[i] = datatype_find(handles[i])))
            return error_make(MPI_ERR_TYPE, "types[%zu] is not a datatype", i);
    }
    return MPI_SUCCESS;
}

int mpi_type_create_struct(MPI_Count count, numbers_t blocklengths, numbers_t displacements, const MPI_Datatype types[],
                           datatype_t **newtype, bool large)
{
    datatype_t **found = calloc((size_t)count + 1, sizeof *found);
    const recipe_t recipe = {MPI_COMBINER_STRUCT,
                             {ONE_COUNT(count), COUNTS(blocklengths, count), ADDRESSES(displacements, count)},
                             found,
                             (size_t)count};

    if (!found)
        return error_no_memory();
    int code = check_list(&recipe);
    if (code == MPI_SUCCESS)
        code = types || !count ? find_types(types, (size_t)count, found) : argument_pointer(false, "types");
    if (code == MPI_SUCCESS) {
        arena_t arena = {0};
        typemap_t map = join_blocks(&arena, &recipe, 1);
        map = apply_markers(&arena, &recipe, typemap_pad(&arena, &map));
        code = datatype_create(&arena, &map, &recipe, newtype);
    }
    free(found);
    return code;
}

int mpi_type_create_resized(datatype_t *oldtype, MPI_Count lb, MPI_Count extent, datatype_t **newtype, bool large)
{
    const recipe_t recipe = {MPI_COMBINER_RESIZED, {ONE_ADDRESS(lb), ONE_ADDRESS(extent)}, &oldtype, 1};
    arena_t arena = {0};
    const typemap_t map = typemap_resize(&arena, &oldtype->map, lb, extent);

    return datatype_create(&arena, &map, &recipe, newtype);
}

/* The names that MPI-3 removed. */

int mpi_type_hvector(int count, int blocklength, MPI_Aint stride, datatype_t *oldtype, datatype_t **newtype)
{
    if (count < 0)
        return argument_count(count, "count");
    return mpi_type_create_hvector(count, blocklength, stride, oldtype, newtype, false);
}

int mpi_type_hindexed(int count, int blocklengths[], MPI_Aint displacements[], datatype_t *oldtype,
                      datatype_t **newtype)
{
    if (count < 0)
        return argument_count(count, "count");
    return mpi_type_create_hindexed(count, (numbers_t){blocklengths, sizeof(int)},
                                    (numbers_t){displacements, sizeof(MPI_Aint)}, oldtype, newtype, false);
}

int mpi_type_struct(int count, int blocklengths[], MPI_Aint displacements[], MPI_Datatype types[], datatype_t **newtype)
{
    if (count < 0)
        return argument_count(count, "count");
    return mpi_type_create_struct(count, (numbers_t){blocklengths, sizeof(int)},
                                  (numbers_t){displacements, sizeof(MPI_Aint)}, types, newtype, false);
}
