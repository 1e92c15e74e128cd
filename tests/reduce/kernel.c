/* The reduction kernels: portable ones against plain C, and each instruction set against the portable ones. */
#include <complex.h>
#include <criterion/criterion.h>
#include <math.h>
#include <stdalign.h>

#include "reduce/kernel_table.h"

enum {
    COUNT_MAX = 150,
    BYTES = COUNT_MAX * 16 + 64,
    PATTERNS = 1 << 16
};

static uint64_t draws;

static uint64_t draw(void)
{
    return hash_mix(1, draws++);
}

static kernel_t kernel_for(kernel_isa_t isa, comm_type_t type, comm_op_t op)
{
    kernel_t kernel;

    cr_assert_eq(kernel_select_isa(isa, type, op, &kernel), COMM_OK, "%s", comm_last_error());
    return kernel;
}

/* Half are the extremes of any type of this size: zeros of either sign, subnormals, infinities and NaNs. */
static void fill(unsigned char *bytes, size_t size)
{
    size = MIN(size, 8);
    for (size_t at = 0; at + size <= BYTES; at += size) {
        uint64_t x = draw(), top = UINT64_C(1) << (8 * size - 1), sign = draw() & top;
        uint64_t exponent = top - (top >> (size == 8 ? 11 : size == 4 || (x & 1) ? 8 : 5));
        uint64_t special[] = {sign, sign | (x & 3), sign | exponent, x | exponent};

        x = draw() & 1 ? x : special[draw() % 4];
        memcpy(bytes + at, &x, size);
    }
}

static void compare(const kernel_t *plain, const kernel_t *fast, size_t count)
{
    unsigned char a[BYTES], b[BYTES], want[BYTES], got[BYTES + 8], *out = got + count % 8;

    fill(a, plain->wide_size);
    fill(b, plain->wide_size);
    for (int alias = 0; alias < 3; alias++) {
        memcpy(want, alias == 1 ? a : b, BYTES);
        memcpy(out, want, BYTES);
        for (size_t at = 0; at < count * plain->wide_size; at += plain->wide_size)
            kernel_combine(plain, want + at, a + at, b + at, 1);
        kernel_combine(fast, out, alias == 1 ? out : a, alias == 2 ? out : b, count);
        if (memcmp(want, out, BYTES) != 0)
            cr_assert_fail("%s, operator %u, count %zu", kernel_type_name(plain->type), plain->signature, count);
    }
    kernel_finish(plain, want, a, count, 3);
    kernel_finish(fast, out, a, count, 3);
    kernel_widen(plain, a, want, count);
    kernel_widen(fast, b, out, count);
    if (memcmp(want, out, BYTES) != 0 || memcmp(a, b, count * plain->wide_size) != 0)
        cr_assert_fail("converting %s, operator %u, count %zu", kernel_type_name(plain->type), plain->signature, count);
}

Test(kernel, every_instruction_set_gives_the_portable_bits)
{
    int pairs = 0;

    for (comm_type_t type = 0; type <= COMM_DOUBLE_LOC; type++) {
        for (comm_op_t op = 0; op <= COMM_LXOR; op++) {
            bool locates = op == COMM_MINLOC || op == COMM_MAXLOC;
            bool sensible = type >= COMM_INT32_LOC ? locates : type >= COMM_FLOAT16 ? op <= COMM_AVG : !locates;
            kernel_t plain;

            cr_assert_eq(kernel_select_isa(KERNEL_PORTABLE, type, op, &plain), sensible ? COMM_OK : COMM_ERR_INVALID);
            pairs += sensible;
            for (kernel_isa_t isa = KERNEL_PORTABLE; sensible && isa <= kernel_best_isa(); isa++) {
                kernel_t fast = kernel_for(isa, type, op);

                for (size_t count = 0; count <= COUNT_MAX; count += count < 18 ? 1 : 11)
                    compare(&plain, &fast, count);
            }
        }
    }
    cr_assert_eq(pairs, 8 * 11 + 4 * 5 + 4 * 2);
}

/* One pair of elements through all three steps. */
static void reduce_two(comm_type_t type, comm_op_t op, const void *a, const void *b, void *out)
{
    kernel_t kernel = kernel_for(KERNEL_PORTABLE, type, op);
    char left[16], right[16];

    kernel_widen(&kernel, left, a, 1);
    kernel_widen(&kernel, right, b, 1);
    kernel_combine(&kernel, left, left, right, 1);
    kernel_finish(&kernel, out, left, 1, 2);
}

static uint64_t extend(uint64_t x, unsigned bits, bool is_signed)
{
    return is_signed ? (uint64_t)((int64_t)(x << (64 - bits)) >> (64 - bits)) : x << (64 - bits) >> (64 - bits);
}

Test(kernel, integers_wrap)
{
    for (int round = 0; round < 800; round++) {
        comm_type_t type = round % 8;
        unsigned bits = 8U << type % 4;
        bool is_signed = type < COMM_UINT8;
        uint64_t a = extend(draw() % 4 ? draw() : 0, bits, is_signed),
                 b = extend(draw() % 4 ? draw() : 0, bits, is_signed);
        uint64_t sum = extend(a + b, bits, is_signed), mean = is_signed ? (uint64_t)((int64_t)sum / 2) : sum / 2;
        bool less = is_signed ? (int64_t)a < (int64_t)b : a < b;
        uint64_t want[] = {sum, a * b, less ? a : b, less ? b : a, mean, a & b, a | b, a ^ b, a && b, a || b};

        for (comm_op_t op = 0; op <= COMM_LOR; op++) {
            uint64_t got = 0;

            reduce_two(type, op, &a, &b, &got);
            if (got != extend(want[op], bits, false))
                cr_assert_fail("%s, operator %d", kernel_type_name(type), op);
        }
    }
}

static double value_of(comm_type_t type, uint64_t bits)
{
    double value;

    memcpy(&value, &bits, sizeof(value));
    if (type == COMM_FLOAT16)
        return kernel_half_to_float((uint16_t)bits);
    return type == COMM_DOUBLE ? value : kernel_float_of((uint32_t)bits << (type == COMM_FLOAT ? 0 : 16));
}

Test(kernel, floats_propagate_nan_and_order_zeros)
{
    const double values[] = {-INFINITY, -3, -1.5, -0.0, 0.0, 0.25, 6, INFINITY, NAN, -NAN};
    const size_t count = COUNT_OF(values);

    for (size_t i = 0; i < 4 * count * count; i++) {
        comm_type_t type = COMM_FLOAT16 + i % 4;
        size_t at[] = {i / 4 % count, i / 4 / count};
        double a = values[at[0]], b = values[at[1]];
        double want[] = {a + b, a * b, values[MIN(at[0], at[1])], values[MAX(at[0], at[1])], (a + b) / 2};
        uint64_t bits[2], got = 0;

        for (int k = 0; k < 2; k++) {
            float value = (float)values[at[k]];
            uint64_t as[] = {kernel_float_to_half(value), kernel_bits_of(value) >> 16, kernel_bits_of(value), 0};

            memcpy(&as[3], &values[at[k]], sizeof(double));
            bits[k] = as[type - COMM_FLOAT16];
        }
        for (comm_op_t op = 0; op <= COMM_AVG; op++) {
            reduce_two(type, op, &bits[0], &bits[1], &got);
            double value = value_of(type, got);
            bool nan = isnan(a) || isnan(b) || isnan(want[op]);

            if (nan ? !isnan(value) : value != want[op] || !signbit(value) != !signbit(want[op]))
                cr_assert_fail("%s, operator %d of %g and %g gave %g", kernel_type_name(type), op, a, b, value);
        }
    }
}

/* Every 16-bit value comes back, and floats around the midpoint of every two neighbours go to the nearer or even. */
Test(kernel, narrowing_rounds_to_nearest_even)
{
    static uint16_t all[PATTERNS], got[PATTERNS];
    static float wide[PATTERNS], between[PATTERNS];

    for (size_t i = 0; i < PATTERNS; i++)
        all[i] = (uint16_t)i;
    for (unsigned run = 0; run < 2 * (kernel_best_isa() + 1U); run++) {
        comm_type_t type = COMM_FLOAT16 + run % 2;
        kernel_t kernel = kernel_for(run / 2, type, COMM_SUM);
        size_t infinity = type == COMM_FLOAT16 ? 0x7c00 : 0x7f80, quiet = type == COMM_FLOAT16 ? 0x200 : 0x40;

        kernel_widen(&kernel, wide, all, PATTERNS);
        cr_assert(wide[type == COMM_FLOAT16 ? 0x3c00 : 0x3f80] == 1 && isinf(wide[infinity]));
        kernel_finish(&kernel, got, wide, PATTERNS, 5);
        for (size_t i = 0; i < PATTERNS; i++)
            if (got[i] != ((i & 0x7fff) > infinity ? i | quiet : i))
                cr_assert_fail("run %u: %#zx came back as %#x", run, i, got[i]);
        for (int side = -1; side <= 1; side++) {
            for (size_t i = 0; i < infinity; i++) {
                float gap = i + 1 < infinity ? wide[i + 1] - wide[i] : wide[i] - wide[i - 1];

                between[i] = kernel_float_of(kernel_bits_of(wide[i] + gap / 2) + side);
            }
            kernel_finish(&kernel, got, between, infinity, 5);
            for (size_t i = 0; i < infinity; i++)
                if (got[i] != i + (side > 0 || (side == 0 && i % 2)))
                    cr_assert_fail("run %u: %a became %#x", run, between[i], got[i]);
        }
    }
}

Test(kernel, the_lowest_location_breaks_ties)
{
    comm_double_loc_t low = {1, 7}, tie = {1, 3}, high = {2, 9}, nan = {NAN, 8}, got;
    comm_int32_loc_t a = {-5, 2}, b = {4, 1}, pair;

    reduce_two(COMM_DOUBLE_LOC, COMM_MINLOC, &high, &low, &got);
    cr_assert(got.value == 1 && got.location == 7);
    reduce_two(COMM_DOUBLE_LOC, COMM_MAXLOC, &low, &tie, &got);
    cr_assert_eq(got.location, 3);
    reduce_two(COMM_DOUBLE_LOC, COMM_MINLOC, &tie, &low, &got);
    cr_assert_eq(got.location, 3);
    reduce_two(COMM_DOUBLE_LOC, COMM_MINLOC, &low, &nan, &got);
    cr_assert(isnan(got.value) && got.location == 8);
    reduce_two(COMM_DOUBLE_LOC, COMM_MAXLOC, &nan, &tie, &got);
    cr_assert(isnan(got.value) && got.location == 8);
    reduce_two(COMM_INT32_LOC, COMM_MAXLOC, &a, &b, &pair);
    cr_assert(pair.value == 4 && pair.location == 1);
}

Test(kernel, long_doubles_complex_numbers_and_logical_xor)
{
    long double tiny = 0x1p-60L, one = 1, zeros[] = {-0.0L, NAN}, least[] = {0, 0};
    float complex i = I, turned = 2 + 3 * I;
    long double complex far = 1 + tiny * I, near = tiny + I;
    int16_t left[] = {0, 0, 256, -1}, right[] = {0, 5, 0, 2};

    cr_assert_eq(comm_reduce_local(&tiny, &one, 1, COMM_LONG_DOUBLE, COMM_SUM), COMM_OK);
    cr_assert(one == 1 + tiny);
    cr_assert_eq(comm_reduce_local(zeros, least, 2, COMM_LONG_DOUBLE, COMM_MIN), COMM_OK);
    cr_assert(signbit(least[0]) && isnan(least[1]));
    cr_assert_eq(comm_reduce_local(&i, &turned, 1, COMM_FLOAT_COMPLEX, COMM_PROD), COMM_OK);
    cr_assert(turned == -3 + 2 * I);
    cr_assert_eq(comm_reduce_local(&far, &near, 1, COMM_LONG_DOUBLE_COMPLEX, COMM_SUM), COMM_OK);
    cr_assert(near == one + one * I);
    cr_assert_eq(comm_reduce_local(left, right, 4, COMM_INT16, COMM_LXOR), COMM_OK);
    cr_assert_arr_eq(right, ((int16_t[]){0, 1, 1, 0}), sizeof right);
    cr_assert_eq(comm_reduce_local(&i, &turned, 1, COMM_FLOAT_COMPLEX, COMM_MAX), COMM_ERR_INVALID);
    cr_assert_eq(comm_reduce_local(left, left + 1, 2, COMM_INT16, COMM_SUM), COMM_ERR_INVALID);
}

Test(kernel, the_padding_of_pairs_is_left_alone)
{
    enum {
        COUNT = 700 /* more than one piece */
    };
    static comm_double_int_t left[COUNT], right[COUNT];

    memset(right, 0xee, sizeof right);
    for (int i = 0; i < COUNT; i++) {
        left[i].value = i % 3;
        left[i].location = right[i].value = 1;
        right[i].location = 2;
    }
    cr_assert_eq(comm_reduce_local(left, right, COUNT, COMM_DOUBLE_INT, COMM_MAXLOC), COMM_OK);
    for (int i = 0; i < COUNT; i++)
        cr_assert(right[i].value == MAX(i % 3, 1) && right[i].location == (i % 3 ? 1 : 2) &&
                  ((unsigned char *)&right[i + 1])[-1] == 0xee);
}

static void subtract(const void *left, void *right, size_t count, comm_type_t type, void *arg)
{
    const uint64_t *a = left;
    uint64_t *b = right;

    cr_assert(type == COMM_UINT64 && arg == &draws && ((uintptr_t)left | (uintptr_t)right) % 8 == 0 && left != right);
    for (size_t i = 0; i < 3 * count; i++)
        b[i] = a[i] - b[i];
}

Test(kernel, a_users_operator_gets_aligned_operands_in_order)
{
    enum {
        WORDS = 3 * 400
    };
    alignas(8) static char buffers[3][8 * WORDS + 1];
    uint64_t a[WORDS], b[WORDS], want[WORDS];
    comm_op_t op;
    kernel_t kernel;

    cr_assert_eq(comm_op_create("subtract", subtract, &draws, 3, 0, &op), COMM_OK);
    kernel = kernel_for(kernel_best_isa(), COMM_UINT64, op);
    cr_assert_eq(comm_op_free(op), COMM_OK);
    cr_assert(kernel.size == 24 && !kernel.commutative);
    for (size_t i = 0; i < WORDS; i++) {
        a[i] = draw();
        b[i] = draw();
        want[i] = a[i] - b[i];
    }
    for (int run = 0; run < 24; run++) {
        char *at[] = {buffers[0] + (run & 1), buffers[1] + (run >> 1 & 1), buffers[2] + (run >> 2 & 1)};

        kernel_combine(&kernel, at[run / 8], memcpy(at[0], a, sizeof(a)), memcpy(at[1], b, sizeof(b)), WORDS / 3);
        cr_assert_eq(memcmp(at[run / 8], want, sizeof(want)), 0, "run %d", run);
    }
}

Test(kernel, operators_are_known_by_name_and_refused_once_freed)
{
    comm_op_t ops[KERNEL_USER_OPS], op;
    char text[KERNEL_NAME_MAX];
    uint32_t signature;
    kernel_t kernel;

    for (int i = 0; i < KERNEL_USER_OPS; i++)
        cr_assert_eq(comm_op_create(i == 2 ? "b" : "a", subtract, NULL, i == 3 ? 1024 : 1, i == 4, &ops[i]), COMM_OK);
    cr_assert_eq(comm_op_create("a", subtract, NULL, 1, 0, &op), COMM_ERR_LIMIT);
    signature = kernel_for(KERNEL_PORTABLE, COMM_INT8, ops[0]).signature;
    for (int i = 1; i < 5; i++)
        cr_assert_eq(kernel_for(KERNEL_PORTABLE, COMM_INT8, ops[i]).signature == signature, i == 1);
    cr_assert_str_eq(kernel_op_name(signature, text), "\"a\"");
    cr_assert_eq(kernel_select(COMM_DOUBLE, ops[3], &kernel), COMM_ERR_LIMIT);

    cr_assert_eq(comm_op_free(ops[0]), COMM_OK);
    cr_assert_eq(comm_op_create("a", subtract, NULL, 1, 0, &op), COMM_OK);
    cr_assert_eq(kernel_select(COMM_INT8, ops[0], &kernel), COMM_ERR_INVALID);
    cr_assert_eq(comm_op_free(ops[0]), COMM_ERR_INVALID);
    cr_assert_eq(comm_op_free(COMM_SUM), COMM_ERR_INVALID);
    cr_assert_eq(kernel_select(COMM_INT8, COMM_OP_RANGE, &kernel), COMM_ERR_INVALID);
    cr_assert_eq(kernel_select((comm_type_t)-1, COMM_SUM, &kernel), COMM_ERR_INVALID);
    cr_assert_eq(comm_op_create(NULL, subtract, NULL, 1, 0, &op), COMM_ERR_INVALID);
    cr_assert_eq(comm_op_create("a", subtract, NULL, 0, 0, &op), COMM_ERR_INVALID);
    cr_assert_eq(comm_op_create("a", subtract, NULL, 1, 4, &op), COMM_ERR_INVALID);
}
