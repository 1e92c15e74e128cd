/* The named datatypes, and the calls that choose among them. Fortran's have the sizes of its default kinds. */
#include <stdio.h>
#include <wchar.h>

#include "calls.h"
#include "mpi/datatype/derived.h"
#include "mpi/pt2pt/shortcut.h"

typedef struct {
    MPI_Datatype handle;
    const char *name;
    uint8_t size, alignment, external_size;
    category_t category;
    number_t number;
} basic_row_t;

typedef struct {
    MPI_Datatype handle;
    const char *name;
    MPI_Datatype value, index;
} pair_row_t;

/* A type of C's, and one of a fixed size. The size in external32 is the standard's. */
#define C_TYPE(handle, type, external_size, category, number)                                                          \
    {                                                                                                                  \
        handle, #handle, sizeof(type), _Alignof(type), external_size, CATEGORY_##category, NUMBER_##number             \
    }
#define SIZED(handle, size, category, number)                                                                          \
    {                                                                                                                  \
        handle, #handle, size, CATEGORY_##category == CATEGORY_COMPLEX ? size / 2 : size, size, CATEGORY_##category,   \
            NUMBER_##number                                                                                            \
    }
#define PAIR(handle, value, index)                                                                                     \
    {                                                                                                                  \
        handle, #handle, value, index                                                                                  \
    }

#if CHAR_MIN < 0
#define NUMBER_CHAR NUMBER_SIGNED
#else
#define NUMBER_CHAR NUMBER_UNSIGNED
#endif

static const basic_row_t basic_rows[] = {
    C_TYPE(MPI_CHAR, char, 1, CHARACTER, CHAR),
    C_TYPE(MPI_WCHAR, wchar_t, 2, CHARACTER, UNSIGNED),
    C_TYPE(MPI_SIGNED_CHAR, char, 1, C_INTEGER, SIGNED),
    C_TYPE(MPI_UNSIGNED_CHAR, char, 1, C_INTEGER, UNSIGNED),
    C_TYPE(MPI_SHORT, short, 2, C_INTEGER, SIGNED),
    C_TYPE(MPI_UNSIGNED_SHORT, short, 2, C_INTEGER, UNSIGNED),
    C_TYPE(MPI_INT, int, 4, C_INTEGER, SIGNED),
    C_TYPE(MPI_UNSIGNED, int, 4, C_INTEGER, UNSIGNED),
    C_TYPE(MPI_LONG, long, 4, C_INTEGER, SIGNED),
    C_TYPE(MPI_UNSIGNED_LONG, long, 4, C_INTEGER, UNSIGNED),
    C_TYPE(MPI_LONG_LONG_INT, long long, 8, C_INTEGER, SIGNED),
    C_TYPE(MPI_UNSIGNED_LONG_LONG, long long, 8, C_INTEGER, UNSIGNED),
    C_TYPE(MPI_FLOAT, float, 4, FLOATING, IEEE),
    C_TYPE(MPI_DOUBLE, double, 8, FLOATING, IEEE),
    C_TYPE(MPI_LONG_DOUBLE, long double, 16, FLOATING, LONG_DOUBLE),
    C_TYPE(MPI_C_BOOL, bool, 1, LOGICAL, UNSIGNED),
    C_TYPE(MPI_C_COMPLEX, float _Complex, 8, COMPLEX, IEEE),
    C_TYPE(MPI_C_DOUBLE_COMPLEX, double _Complex, 16, COMPLEX, IEEE),
    C_TYPE(MPI_C_LONG_DOUBLE_COMPLEX, long double _Complex, 32, COMPLEX, LONG_DOUBLE),
    C_TYPE(MPI_CXX_BOOL, bool, 1, LOGICAL, UNSIGNED),
    C_TYPE(MPI_CXX_FLOAT_COMPLEX, float _Complex, 8, COMPLEX, IEEE),
    C_TYPE(MPI_CXX_DOUBLE_COMPLEX, double _Complex, 16, COMPLEX, IEEE),
    C_TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, long double _Complex, 32, COMPLEX, LONG_DOUBLE),
    C_TYPE(MPI_AINT, MPI_Aint, 8, MULTI_LANGUAGE, SIGNED),
    C_TYPE(MPI_OFFSET, MPI_Offset, 8, MULTI_LANGUAGE, SIGNED),
    C_TYPE(MPI_COUNT, MPI_Count, 8, MULTI_LANGUAGE, SIGNED),
    SIZED(MPI_INT8_T, 1, C_INTEGER, SIGNED),
    SIZED(MPI_INT16_T, 2, C_INTEGER, SIGNED),
    SIZED(MPI_INT32_T, 4, C_INTEGER, SIGNED),
    SIZED(MPI_INT64_T, 8, C_INTEGER, SIGNED),
    SIZED(MPI_UINT8_T, 1, C_INTEGER, UNSIGNED),
    SIZED(MPI_UINT16_T, 2, C_INTEGER, UNSIGNED),
    SIZED(MPI_UINT32_T, 4, C_INTEGER, UNSIGNED),
    SIZED(MPI_UINT64_T, 8, C_INTEGER, UNSIGNED),
    SIZED(MPI_BYTE, 1, BYTE, UNSIGNED),
    SIZED(MPI_PACKED, 1, NONE, UNSIGNED),
    SIZED(MPI_CHARACTER, 1, CHARACTER, CHAR),
    SIZED(MPI_INTEGER, 4, FORTRAN_INTEGER, SIGNED),
    SIZED(MPI_INTEGER1, 1, FORTRAN_INTEGER, SIGNED),
    SIZED(MPI_INTEGER2, 2, FORTRAN_INTEGER, SIGNED),
    SIZED(MPI_INTEGER4, 4, FORTRAN_INTEGER, SIGNED),
    SIZED(MPI_INTEGER8, 8, FORTRAN_INTEGER, SIGNED),
    SIZED(MPI_INTEGER16, 16, FORTRAN_INTEGER, SIGNED),
    SIZED(MPI_LOGICAL, 4, LOGICAL, SIGNED),
    SIZED(MPI_LOGICAL1, 1, LOGICAL, SIGNED),
    SIZED(MPI_LOGICAL2, 2, LOGICAL, SIGNED),
    SIZED(MPI_LOGICAL4, 4, LOGICAL, SIGNED),
    SIZED(MPI_LOGICAL8, 8, LOGICAL, SIGNED),
    SIZED(MPI_LOGICAL16, 16, LOGICAL, SIGNED),
    SIZED(MPI_REAL, 4, FLOATING, IEEE),
    SIZED(MPI_DOUBLE_PRECISION, 8, FLOATING, IEEE),
    SIZED(MPI_REAL2, 2, FLOATING, IEEE),
    SIZED(MPI_REAL4, 4, FLOATING, IEEE),
    SIZED(MPI_REAL8, 8, FLOATING, IEEE),
    SIZED(MPI_REAL16, 16, FLOATING, IEEE),
    SIZED(MPI_COMPLEX, 8, COMPLEX, IEEE),
    SIZED(MPI_DOUBLE_COMPLEX, 16, COMPLEX, IEEE),
    SIZED(MPI_COMPLEX4, 4, COMPLEX, IEEE),
    SIZED(MPI_COMPLEX8, 8, COMPLEX, IEEE),
    SIZED(MPI_COMPLEX16, 16, COMPLEX, IEEE),
    SIZED(MPI_COMPLEX32, 32, COMPLEX, IEEE),
#ifdef MPIX_BFLOAT16
    SIZED(MPIX_C_FLOAT16, 2, FLOATING, IEEE),
    SIZED(MPIX_BFLOAT16, 2, FLOATING, BFLOAT),
#endif
#ifdef MPI_LB
    SIZED(MPI_LB, 0, NONE, UNSIGNED),
    SIZED(MPI_UB, 0, NONE, UNSIGNED),
#endif
};

static const pair_row_t pair_rows[] = {
    PAIR(MPI_SHORT_INT, MPI_SHORT, MPI_INT),
    PAIR(MPI_2INT, MPI_INT, MPI_INT),
    PAIR(MPI_LONG_INT, MPI_LONG, MPI_INT),
    PAIR(MPI_FLOAT_INT, MPI_FLOAT, MPI_INT),
    PAIR(MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT),
    PAIR(MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT),
    PAIR(MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER),
    PAIR(MPI_2REAL, MPI_REAL, MPI_REAL),
    PAIR(MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION),
};

/* All is static, so that defining them cannot fail. */
static struct {
    datatype_t type;
    signature_unit_t unit;
} basics[COUNT_OF(basic_rows)];

static struct {
    datatype_t type;
    signature_unit_t unit;
    signature_t parts[2];
    nest_list_t list; /* if there is a gap before the index */
    nest_entry_t entries[3];
} pairs[COUNT_OF(pair_rows)];

static void define(datatype_t *type, MPI_Datatype handle, const char *name, const typemap_t *map)
{
    arena_t arena = {0}; /* a nest of one turn is tiled without it */

    datatype_set_map(type, map, nest_tile(&arena, map->nest, typemap_extent(map)));
    type->committed = true;
    snprintf(type->name, sizeof type->name, "%s", name);
    object_define(&type->object, KIND_DATATYPE, HANDLE_VALUE(handle));
    shortcut_add_datatype(type);
}

static void define_basic(const basic_row_t *row, datatype_t *type, signature_unit_t *unit)
{
    const format_t format = row->number == NUMBER_SIGNED ? FORMAT_SIGNED : FORMAT_UNSIGNED;

    *unit = (signature_unit_t){.size = row->size,
                               .external_size = row->external_size,
                               .elements = 1,
                               .format = row->number == NUMBER_LONG_DOUBLE ? FORMAT_LONG_DOUBLE : format,
                               .numbers = row->category == CATEGORY_COMPLEX ? 2 : 1,
                               .owner = type};
    const typemap_t map = row->size ? typemap_basic(unit, row->alignment) : (typemap_t){0};
    type->category = row->category;
    type->number = row->number;
    define(type, row->handle, row->name, &map);
}

static void define_pair(size_t i)
{
    const pair_row_t *row = &pair_rows[i];
    datatype_t *type = &pairs[i].type;
    const datatype_t *value = datatype_find(row->value), *index = datatype_find(row->index);
    const signature_unit_t *first = value->map.signature.unit, *second = index->map.signature.unit;
    const size_t offset = round_up(first->size, index->map.alignment), size = first->size + second->size;

    pairs[i].parts[0] = value->map.signature;
    pairs[i].parts[1] = index->map.signature;
    pairs[i].unit = (signature_unit_t){.size = size,
                                       .external_size = first->external_size + second->external_size,
                                       .elements = 2,
                                       .part_count = 2,
                                       .parts = pairs[i].parts,
                                       .owner = type};
    typemap_t map = typemap_basic(&pairs[i].unit, MAX(value->map.alignment, index->map.alignment));
    map.true_ub = (ptrdiff_t)(offset + second->size);
    map.ub = (ptrdiff_t)round_up(offset + second->size, map.alignment);
    if (offset > first->size) {
        pairs[i].entries[1] = (nest_entry_t){.offset = (ptrdiff_t)offset, .start = first->size};
        pairs[i].entries[2].start = size;
        pairs[i].list = (nest_list_t){.count = 2, .entries = pairs[i].entries};
        map.nest.body = &pairs[i].list;
    }
    type->category = CATEGORY_PAIR;
    type->value = value;
    type->index = index;
    define(type, row->handle, row->name, &map);
}

static CONSTRUCTOR void define_all(void)
{
    for (size_t i = 0; i < COUNT_OF(basics); i++)
        define_basic(&basic_rows[i], &basics[i].type, &basics[i].unit);
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        define_pair(i);
}

int mpi_type_match_size(int typeclass, int size, datatype_t **datatype)
{
    static const struct {
        int typeclass;
        MPI_Datatype types[5];
    } classes[] = {
        {MPI_TYPECLASS_INTEGER, {MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16}},
        {MPI_TYPECLASS_REAL, {MPI_REAL2, MPI_REAL4, MPI_REAL8, MPI_REAL16, MPI_DATATYPE_NULL}},
        {MPI_TYPECLASS_COMPLEX, {MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32, MPI_DATATYPE_NULL}},
    };

    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (classes[i].typeclass != typeclass)
            continue;
        for (size_t j = 0; j < COUNT_OF(classes[i].types); j++) {
            *datatype = datatype_find(classes[i].types[j]);
            if (*datatype && (*datatype)->size == size)
                return MPI_SUCCESS;
        }
        return error_make(MPI_ERR_ARG, "size is %d, and that class has no such type", size);
    }
    return error_make(MPI_ERR_ARG, "typeclass is %d, which is not a class of types", typeclass);
}

/* For a pair that has no name, the null handle says that reductions do not support it. */
int mpi_type_get_value_index(datatype_t *value_type, datatype_t *index_type, datatype_t **pair_type)
{
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (pairs[i].type.value == value_type && pairs[i].type.index == index_type)
            *pair_type = &pairs[i].type;
    }
    return MPI_SUCCESS;
}
