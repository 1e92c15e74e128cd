#include "mpi/op/rare.h"

#include <float.h>

#include "mpi/op/op.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types. */
/* The statements set `b` from `a`, `b` and `op`. */
#define FUNCTION(name, T, ...)                                                                                         \
    static void name(const void *left, void *right, size_t count, comm_type_t type, void *arg)                         \
    {                                                                                                                  \
        const comm_op_t op = ((const op_t *)arg)->native;                                                              \
                                                                                                                       \
        (void)type;                                                                                                    \
        for (size_t i = 0; i < count; i++) {                                                                           \
            const T a = ((const T *)left)[i];                                                                          \
            T b = ((T *)right)[i];                                                                                     \
                                                                                                                       \
            __VA_ARGS__;                                                                                               \
            ((T *)right)[i] = b;                                                                                       \
        }                                                                                                              \
    }

/* A value and its location, or a real and an imaginary part. */
#define TWO(name, T)                                                                                                   \
    typedef struct {                                                                                                   \
        T first, second;                                                                                               \
    } name##_t;

#define PAIR(name, T)                                                                                                  \
    TWO(name, T)                                                                                                       \
    FUNCTION(name, name##_t,                                                                                           \
             if (a.first == b.first ? a.second < b.second : (a.first < b.first) == (op == COMM_MINLOC)) b = a)

#define COMPLEX(name, T)                                                                                               \
    TWO(name, T)                                                                                                       \
    FUNCTION(name, name##_t,                                                                                           \
             b = op == COMM_SUM                                                                                        \
                     ? (name##_t){a.first + b.first, a.second + b.second}                                              \
                     : (name##_t){a.first * b.first - a.second * b.second, a.first * b.second + a.second * b.first})
/* NOLINTEND(bugprone-macro-parentheses) */

__extension__ typedef unsigned __int128 uint128_t;
__extension__ typedef __int128 int128_t;

static uint128_t combine_integers(comm_op_t op, uint128_t a, uint128_t b)
{
    switch (op) {
    case COMM_SUM:
        return a + b;
    case COMM_PROD:
        return a * b;
    case COMM_MIN:
    case COMM_MAX:
        return ((int128_t)a < (int128_t)b) == (op == COMM_MIN) ? a : b;
    case COMM_BAND:
        return a & b;
    case COMM_BOR:
        return a | b;
    case COMM_BXOR:
        return a ^ b;
    case COMM_LAND:
        return a && b;
    case COMM_LOR:
        return a || b;
    default:
        return !a != !b;
    }
}

/* clang-format off */
FUNCTION(integer16, uint128_t, b = combine_integers(op, a, b))
PAIR(two_reals, float)
PAIR(two_doubles, double)

#if LDBL_MANT_DIG == 113
#define QUAD long double
#elif defined(__SIZEOF_FLOAT128__)
#define QUAD __float128
#endif

#ifdef QUAD
FUNCTION(real16, QUAD, b = op == COMM_SUM ? a + b : op == COMM_PROD ? a * b : (a < b) == (op == COMM_MIN) ? a : b)
COMPLEX(complex32, QUAD)
#else
#define real16 NULL
#define complex32 NULL
#endif

#ifdef __FLT16_MANT_DIG__
COMPLEX(complex4, _Float16)
#else
#define complex4 NULL
#endif

comm_op_fn rare_function(const datatype_t *type)
/* clang-format on */
{
    switch (type->category) {
    case CATEGORY_PAIR:
        return type->size == sizeof(two_reals_t) ? two_reals : two_doubles;
    case CATEGORY_COMPLEX:
        return type->size == 4 ? complex4 : complex32;
    case CATEGORY_FLOATING:
        return real16;
    default:
        return integer16;
    }
}
