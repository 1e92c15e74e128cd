/* Chooses a kernel, and holds those that gain little from vectors: pairs, and the last step of a mean. */
#include <math.h>
#include <stdatomic.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/error.h"
#include "coll/op/kernel_table.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and operators. */
#define PAIR_LOOP(name, T, beats, is_nan)                                                                              \
    static void name(void *out, const void *left, const void *right, size_t count, const kernel_t *kernel)             \
    {                                                                                                                  \
        (void)kernel;                                                                                                  \
        for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {                                                 \
            T a, b;                                                                                                    \
                                                                                                                       \
            memcpy(&a, (const char *)left + at, sizeof(T));                                                            \
            memcpy(&b, (const char *)right + at, sizeof(T));                                                           \
            bool b_wins = b.value beats a.value || (is_nan(b.value) && !is_nan(a.value));                              \
            bool a_wins = a.value beats b.value || (is_nan(a.value) && !is_nan(b.value));                              \
            memcpy((char *)out + at, b_wins || (!a_wins && b.location < a.location) ? &b : &a, sizeof(T));             \
        }                                                                                                              \
    }

#define PAIR_LOOPS(name, is_nan)                                                                                       \
    PAIR_LOOP(minloc_##name, comm_##name##_loc_t, <, is_nan)                                                           \
    PAIR_LOOP(maxloc_##name, comm_##name##_loc_t, >, is_nan)

#define FINISH_LOOP(name, T, expression)                                                                               \
    static void name(void *out, const void *wide, size_t count, int divisor)                                           \
    {                                                                                                                  \
        (void)divisor;                                                                                                 \
        for (size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {                                                 \
            T x;                                                                                                       \
                                                                                                                       \
            memcpy(&x, (const char *)wide + at, sizeof(T));                                                            \
            x = (T)(expression);                                                                                       \
            memcpy((char *)out + at, &x, sizeof(T));                                                                   \
        }                                                                                                              \
    }

/* A logical operator needs a last step for when there was one contribution, and so nothing to combine. */
#define INTEGER_FINISH(bits)                                                                                           \
    FINISH_LOOP(mean_int##bits, int##bits##_t, x / divisor)                                                            \
    FINISH_LOOP(mean_uint##bits, uint##bits##_t, x / (unsigned)divisor)                                                \
    FINISH_LOOP(truth_##bits, uint##bits##_t, x != 0)
/* NOLINTEND(bugprone-macro-parentheses) */

#define NEVER_NAN(x) false

/* clang-format off */
PAIR_LOOPS(int32, NEVER_NAN)
PAIR_LOOPS(int64, NEVER_NAN)
PAIR_LOOPS(float, isnan)
PAIR_LOOPS(double, isnan)
INTEGER_FINISH(8)
INTEGER_FINISH(16)
INTEGER_FINISH(32)
INTEGER_FINISH(64)
FINISH_LOOP(mean_float, float, x / (float)divisor)
FINISH_LOOP(mean_double, double, x / divisor)

typedef struct {
    const char *name;
    uint32_t size;
    kernel_finish_fn mean, truth;
    kernel_combine_fn minloc, maxloc;
} type_info_t;
/* clang-format on */

static const type_info_t types[] = {
    [COMM_INT8] = {"COMM_INT8", 1, .mean = mean_int8, .truth = truth_8},
    [COMM_INT16] = {"COMM_INT16", 2, .mean = mean_int16, .truth = truth_16},
    [COMM_INT32] = {"COMM_INT32", 4, .mean = mean_int32, .truth = truth_32},
    [COMM_INT64] = {"COMM_INT64", 8, .mean = mean_int64, .truth = truth_64},
    [COMM_UINT8] = {"COMM_UINT8", 1, .mean = mean_uint8, .truth = truth_8},
    [COMM_UINT16] = {"COMM_UINT16", 2, .mean = mean_uint16, .truth = truth_16},
    [COMM_UINT32] = {"COMM_UINT32", 4, .mean = mean_uint32, .truth = truth_32},
    [COMM_UINT64] = {"COMM_UINT64", 8, .mean = mean_uint64, .truth = truth_64},
    [COMM_FLOAT16] = {"COMM_FLOAT16", .size = 2},
    [COMM_BFLOAT16] = {"COMM_BFLOAT16", .size = 2},
    [COMM_FLOAT] = {"COMM_FLOAT", 4, .mean = mean_float},
    [COMM_DOUBLE] = {"COMM_DOUBLE", 8, .mean = mean_double},
    [COMM_INT32_LOC] = {"COMM_INT32_LOC", 8, .minloc = minloc_int32, .maxloc = maxloc_int32},
    [COMM_INT64_LOC] = {"COMM_INT64_LOC", 16, .minloc = minloc_int64, .maxloc = maxloc_int64},
    [COMM_FLOAT_LOC] = {"COMM_FLOAT_LOC", 8, .minloc = minloc_float, .maxloc = maxloc_float},
    [COMM_DOUBLE_LOC] = {"COMM_DOUBLE_LOC", 16, .minloc = minloc_double, .maxloc = maxloc_double},
};

static const char *const op_names[] = {"COMM_SUM", "COMM_PROD", "COMM_MIN",  "COMM_MAX", "COMM_AVG",    "COMM_BAND",
                                       "COMM_BOR", "COMM_BXOR", "COMM_LAND", "COMM_LOR", "COMM_MINLOC", "COMM_MAXLOC"};

static const kernel_table_t *const tables[] = {
    [KERNEL_PORTABLE] = &kernel_portable,
#ifdef __x86_64__
    [KERNEL_AVX2] = &kernel_avx2,
    [KERNEL_AVX512] = &kernel_avx512,
#endif
};

static COLD kernel_isa_t detect_isa(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;

    if (__builtin_cpu_supports("avx2") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C)) {
        bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");

        return avx512 ? KERNEL_AVX512 : KERNEL_AVX2;
    }
#endif
    return KERNEL_PORTABLE;
}

kernel_isa_t kernel_best_isa(void)
{
    static atomic_int best = -1; /* threads that race here store the same value */

    if (UNLIKELY(atomic_load_explicit(&best, memory_order_relaxed) < 0))
        atomic_store_explicit(&best, (int)detect_isa(), memory_order_relaxed);
    return (kernel_isa_t)atomic_load_explicit(&best, memory_order_relaxed);
}

comm_status_t kernel_select_isa(kernel_isa_t isa, comm_type_t type, comm_op_t op, kernel_t *kernel)
{
    const kernel_table_t *table = tables[isa];

    if (UNLIKELY((unsigned)type >= COUNT_OF(types)))
        return error_set(COMM_ERR_INVALID, "%d is not a comm_type_t", (int)type);
    const type_info_t *info = &types[type];
    *kernel = (kernel_t){.size = info->size,
                         .wide_size = info->size,
                         .signature = (uint32_t)op,
                         .type = (uint8_t)type,
                         .commutative = true,
                         .averages = op == COMM_AVG};
    if (UNLIKELY((unsigned)op >= COUNT_OF(op_names)))
        return kernel_user_select(op, kernel);

    if ((unsigned)op >= KERNEL_SCALAR_OPS)
        kernel->combine = op == COMM_MINLOC ? info->minloc : info->maxloc;
    else if ((unsigned)type < KERNEL_SCALAR_TYPES)
        kernel->combine = table->combine[type][op];
    if (UNLIKELY(!kernel->combine))
        return error_set(COMM_ERR_INVALID, "%s does not apply to %s", op_names[op], info->name);

    if ((type == COMM_FLOAT16 || type == COMM_BFLOAT16) && op != COMM_MIN && op != COMM_MAX) {
        kernel->wide_size = sizeof(float);
        kernel->widen = table->widen[type - COMM_FLOAT16];
        kernel->finish = table->narrow[type - COMM_FLOAT16];
    } else if (op == COMM_AVG) {
        kernel->finish = info->mean;
    } else if (op == COMM_LAND || op == COMM_LOR) {
        kernel->finish = info->truth;
    }
    return COMM_OK;
}

comm_status_t kernel_select(comm_type_t type, comm_op_t op, kernel_t *kernel)
{
    return kernel_select_isa(kernel_best_isa(), type, op, kernel);
}

const char *kernel_type_name(unsigned type)
{
    return type < COUNT_OF(types) ? types[type].name : "an unknown type";
}

const char *kernel_op_name(uint32_t signature, char text[KERNEL_NAME_MAX])
{
    if (signature < COUNT_OF(op_names))
        return op_names[signature];
    return kernel_user_name(signature, text) ? text : "an operator that this rank does not have";
}
