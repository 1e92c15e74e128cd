/* Chooses a kernel, and applies one to two local arrays. */
#include <stdatomic.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "base/error.h"
#include "reduce/kernel_table.h"

static const char *const op_names[KERNEL_OPS] = {"COMM_SUM",    "COMM_PROD",   "COMM_MIN",  "COMM_MAX",  "COMM_AVG",
                                                 "COMM_BAND",   "COMM_BOR",    "COMM_BXOR", "COMM_LAND", "COMM_LOR",
                                                 "COMM_MINLOC", "COMM_MAXLOC", "COMM_LXOR"};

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

    if (UNLIKELY((unsigned)type >= KERNEL_TYPES))
        return error_set(COMM_ERR_INVALID, "%d is not a comm_type_t", (int)type);
    const kernel_type_t *info = &kernel_types[type];
    *kernel = (kernel_t){.size = info->size,
                         .wide_size = info->size,
                         .signature = (uint32_t)op,
                         .type = (uint8_t)type,
                         .commutative = true,
                         .averages = op == COMM_AVG};
    if (UNLIKELY((unsigned)op >= COUNT_OF(op_names)))
        return kernel_user_select(op, kernel);

    kernel->combine = (unsigned)type < KERNEL_SCALAR_TYPES ? table->combine[type][op] : info->combine[op];
    if (UNLIKELY(!kernel->combine))
        return error_set(COMM_ERR_INVALID, "%s does not apply to %s", op_names[op], info->name);

    if ((type == COMM_FLOAT16 || type == COMM_BFLOAT16) && op != COMM_MIN && op != COMM_MAX) {
        kernel->wide_size = sizeof(float);
        kernel->widen = table->widen[type - COMM_FLOAT16];
        kernel->finish = table->narrow[type - COMM_FLOAT16];
    } else if (op == COMM_AVG) {
        kernel->finish = info->mean;
    } else if (op == COMM_LAND || op == COMM_LOR || op == COMM_LXOR) {
        kernel->finish = info->truth;
    } else if (UNLIKELY(type >= COMM_INT16_INT)) {
        kernel->widen = info->load;
        kernel->finish = info->store;
    } else {
        return COMM_OK;
    }
    kernel->segmented = true;
    return COMM_OK;
}

comm_status_t kernel_select(comm_type_t type, comm_op_t op, kernel_t *kernel)
{
    return kernel_select_isa(kernel_best_isa(), type, op, kernel);
}

void kernel_apply(const kernel_t *kernel, const void *left, void *right, size_t count)
{
    char wide[2][KERNEL_ELEMENT_MAX];

    if (!kernel->finish) {
        kernel_combine(kernel, right, left, right, count);
        return;
    }
    for (size_t done = 0, some; done < count; done += some) {
        char *to = (char *)right + done * kernel->size;

        some = MIN(count - done, sizeof wide[0] / kernel->wide_size);
        kernel_widen(kernel, wide[0], (const char *)left + done * kernel->size, some);
        kernel_widen(kernel, wide[1], to, some);
        kernel_combine(kernel, wide[1], wide[0], wide[1], some);
        kernel_finish(kernel, to, wide[1], some, 2);
    }
}

size_t kernel_type_size(unsigned type)
{
    return type < KERNEL_TYPES ? kernel_types[type].size : 0;
}

const char *kernel_type_name(unsigned type)
{
    return type < KERNEL_TYPES ? kernel_types[type].name : "an unknown type";
}

const char *kernel_op_name(uint32_t signature, char text[KERNEL_NAME_MAX])
{
    if (signature < COUNT_OF(op_names))
        return op_names[signature];
    return kernel_user_name(signature, text) ? text : "an operator that this rank does not have";
}
