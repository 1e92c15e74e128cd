/* Datatypes, as the other chapters see them. What is here never changes once a type is committed. */
#ifndef MPI_DATATYPE_DATATYPE_H
#define MPI_DATATYPE_DATATYPE_H

#include "mpi/attr/attribute.h"
#include "mpi/datatype/typemap.h"

/* The standard's groups of predefined types, which say what operators apply. Each is a bit, so they form sets. */
typedef enum {
    CATEGORY_NONE = 0,
    CATEGORY_C_INTEGER = 1 << 0,
    CATEGORY_FORTRAN_INTEGER = 1 << 1,
    CATEGORY_MULTI_LANGUAGE = 1 << 2, /* MPI_AINT, MPI_OFFSET and MPI_COUNT */
    CATEGORY_FLOATING = 1 << 3,
    CATEGORY_COMPLEX = 1 << 4,
    CATEGORY_LOGICAL = 1 << 5,
    CATEGORY_BYTE = 1 << 6,
    CATEGORY_PAIR = 1 << 7,
    CATEGORY_CHARACTER = 1 << 8, /* no group of the standard's, but programs reduce these as integers */
} category_t;

/* With its size, this says how a number is stored; for a complex one, each half. */
typedef enum {
    NUMBER_SIGNED,
    NUMBER_UNSIGNED,
    NUMBER_IEEE, /* of 2, 4, 8 or 16 bytes */
    NUMBER_BFLOAT,
    NUMBER_LONG_DOUBLE,
} number_t;

typedef struct contents contents_t;

struct datatype {
    object_t object;
    bool committed;
    bool contiguous; /* any count of it is one piece, from true_lb on */
    MPI_Count size, lb, extent, true_lb, true_extent;
    nest_t tiled; /* the bytes of any count of it */
    typemap_t map;

    const datatype_t *element; /* the named type that all its data is made of, or NULL; a named type's is itself */
    category_t category;       /* these four are set in named types alone */
    number_t number;
    const datatype_t *value, *index; /* of a pair, which has C's layout */

    contents_t *contents; /* how it was made; NULL for a named type */
    attributes_t attributes;
    char name[MPI_MAX_OBJECT_NAME];
};

/* The argument names of a buffer, its count and its type, for errors. */
typedef struct {
    const char *buffer, *count, *type;
} buffer_names_t;

/* Checks the three, of which `type` may be NULL for a bad handle, and describes them for libcomm. With a count of 0 any
 * type passes, as in MPICH. Bytes in one piece get no packer. Otherwise `data` points into `type`, which the caller
 * holds for as long as libcomm uses it. */
int datatype_describe(const void *buffer, MPI_Count count, const datatype_t *type, const buffer_names_t *names,
                      comm_data_t *data);

/* The check of the type alone: it is not NULL, and is committed. */
int datatype_check(const datatype_t *type, const char *name);

/* The `arg` of its data is a nest. */
extern HIDDEN const comm_packer_t datatype_packer;

/* The description alone, for arguments that have been checked. */
static inline comm_data_t datatype_data(const void *buffer, MPI_Count count, const datatype_t *type)
{
    const size_t length = (size_t)count * (size_t)type->size;

    if (LIKELY(type->contiguous) || !length || (count == 1 && nest_is_block(&type->map.nest)))
        return (comm_data_t){.base = nest_address(buffer, type->true_lb), .length = length};
    return (comm_data_t){.base = (void *)buffer, .length = length, .packer = &datatype_packer, .arg = &type->tiled};
}

/* The address of copy `index` of the type in a buffer, which may be MPI_BOTTOM. */
static inline void *datatype_address(const void *buffer, MPI_Count index, const datatype_t *type)
{
    return nest_address(buffer, (ptrdiff_t)((size_t)index * (size_t)type->extent));
}

/* The bytes of memory that a checked count of the type spans. `*low` is the displacement of the first, so a scratch
 * buffer's address is nest_address(memory, -*low). */
size_t datatype_span(const datatype_t *type, MPI_Count count, ptrdiff_t *low);

/* Copy a range of the packed form of any data. */
void datatype_pack(const comm_data_t *data, size_t offset, void *to, size_t length);
void datatype_unpack(const comm_data_t *data, size_t offset, const void *from, size_t length);

/* Copies as many bytes as the shorter has, without packing either whole. They do not overlap, unless they are the same.
 */
void datatype_copy(const comm_data_t *to, const comm_data_t *from);

#endif
