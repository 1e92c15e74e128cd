/* Data representations: the sizes that elements have in a file, and how they are converted. */
#ifndef MPI_IO_DATAREP_H
#define MPI_IO_DATAREP_H

#include "mpi/datatype/datatype.h"

/* One lasts for ever. */
typedef struct datarep datarep_t;

extern HIDDEN const datarep_t datarep_native;

int datarep_find(const char *name, const datarep_t **datarep);
const char *datarep_name(const datarep_t *datarep);
bool datarep_converts(const datarep_t *datarep, bool writing);

/* Some whole elements. */
typedef struct {
    size_t elements;
    size_t native, stored; /* their bytes when packed, and in the file */
} amount_t;

/* The first elements of `signature`: as many as fit in `limit` bytes of the file. */
int datarep_measure(const datarep_t *datarep, signature_t signature, size_t limit, amount_t *amount);

/* A part of the program's data, which starts with copy `first` of its signature's unit, and its form in the file. */
typedef struct {
    void *buffer;
    const datatype_t *type;
    size_t first;
    amount_t amount;
    void *stored;  /* it and the next have room for whole units */
    void *scratch; /* of their native size */
} conversion_t;

int datarep_convert(const datarep_t *datarep, bool writing, const conversion_t *conversion);

/* A type with the sizes and displacements that `type` has in a file. The caller releases it. */
int datarep_layout(const datarep_t *datarep, datatype_t *type, datatype_t **layout);

#endif
