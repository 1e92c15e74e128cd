/* What reductions combine, and how: element types, operators, and operators of the program's own. */
#ifndef COMM_REDUCTION_H
#define COMM_REDUCTION_H

#include <comm/status.h>

COMM_BEGIN_DECLS

typedef enum {
    COMM_INT8,
    COMM_INT16,
    COMM_INT32,
    COMM_INT64,
    COMM_UINT8,
    COMM_UINT16,
    COMM_UINT32,
    COMM_UINT64,
    COMM_FLOAT16, /* sums, products and means of the 16-bit floats are worked out as float and rounded once */
    COMM_BFLOAT16,
    COMM_FLOAT,
    COMM_DOUBLE,
    COMM_INT32_LOC, /* the pairs below */
    COMM_INT64_LOC,
    COMM_FLOAT_LOC,
    COMM_DOUBLE_LOC,
    COMM_LONG_DOUBLE,
    COMM_FLOAT_COMPLEX, /* these three have only sums and products */
    COMM_DOUBLE_COMPLEX,
    COMM_LONG_DOUBLE_COMPLEX,
    COMM_INT16_INT, /* the padded pairs below */
    COMM_INT64_INT,
    COMM_DOUBLE_INT,
    COMM_LONG_DOUBLE_INT
} comm_type_t;

/* A value and where it was found. None has padding. */
typedef struct {
    int32_t value, location;
} comm_int32_loc_t;

typedef struct {
    int64_t value, location;
} comm_int64_loc_t;

typedef struct {
    float value;
    int32_t location;
} comm_float_loc_t;

typedef struct {
    double value;
    int64_t location;
} comm_double_loc_t;

/* A value and an int, as C lays them out. COMM_MINLOC and COMM_MAXLOC neither read nor write the padding. */
typedef struct {
    int16_t value;
    int location;
} comm_int16_int_t;

typedef struct {
    int64_t value;
    int location;
} comm_int64_int_t;

typedef struct {
    double value;
    int location;
} comm_double_int_t;

typedef struct {
    long double value;
    int location;
} comm_long_double_int_t;

/* An operator on a type that it is not listed for gives COMM_ERR_INVALID. */
typedef enum {
    /* Integers, which wrap, and floats. */
    COMM_SUM,
    COMM_PROD,
    COMM_MIN, /* these two propagate NaN, and take -0 to be below +0 */
    COMM_MAX,
    COMM_AVG, /* the sum, divided once by the number of contributions; integers round toward zero */
    /* Integers. */
    COMM_BAND,
    COMM_BOR,
    COMM_BXOR,
    COMM_LAND, /* these two give 0 or 1 */
    COMM_LOR,
    /* Pairs. NaN beats any number; of equal values, or of NaNs, the lowest location wins. */
    COMM_MINLOC,
    COMM_MAXLOC,
    /* Integers; it gives 0 or 1. */
    COMM_LXOR,
    /* Not an operator: it makes room in this type for those of comm_op_create. */
    COMM_OP_RANGE = 0x7fffffff
} comm_op_t;

/* Sets right[i] to left[i] op right[i] for `count` elements. The arrays do not overlap, and are aligned for any
 * structure of the element's size, up to 16 bytes. It runs on any thread, perhaps on several at once, and must not
 * call the library. */
typedef void (*comm_op_fn)(const void *left, void *right, size_t count, comm_type_t type, void *arg);

enum {
    COMM_OP_COMMUTATIVE = 1, /* without it, contributions are combined in rank order */
    /* The function runs only inside the program's calls that wait, test or make progress, and without the library's
     * lock, so it may take locks such as an interpreter's. Its elements may have any size. Its reductions advance
     * only during such calls, and go by messages. */
    COMM_OP_IN_CALLS = 2
};

/* An associative operator for any group and type in this process. One of its elements is `width` values of the
 * reduction's type: for a structure, give its size here and reduce as COMM_UINT8.
 * Members recognize one operator by its `name`, `width` and `flags`; the handle is local. `name` is not kept.
 * COMM_ERR_LIMIT: there are 1,024 operators already. Without COMM_OP_IN_CALLS, a reduction gives the same for elements
 * over 4,096 bytes. */
comm_status_t comm_op_create(const char *name, comm_op_fn function, void *arg, size_t width, unsigned flags,
                             comm_op_t *op);
/* Reductions that have started go on using the function and its `arg`. */
comm_status_t comm_op_free(comm_op_t op);

/* Local: sets right[i] to left[i] op right[i], as a reduction over two members would. The arrays do not overlap.
 * Elements over 4,096 bytes must be aligned as comm_op_fn says. */
comm_status_t comm_reduce_local(const void *left, void *right, size_t count, comm_type_t type, comm_op_t op);

COMM_END_DECLS

#endif
