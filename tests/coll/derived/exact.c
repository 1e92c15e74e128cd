/* The exact sum's accumulator, against the hardware's own rounding and against cases worked out by hand. */
#include <criterion/criterion.h>
#include <float.h>
#include <math.h>

#include "coll/derived/exact.h"
#include "sim/sim.h"

static void expect(double want, const double *values, size_t count)
{
    exact_t exact;
    double got;

    exact_accumulate(&exact, values, count);
    got = exact_round(&exact);
    if (isnan(want) ? !isnan(got) : got != want || !signbit(got) != !signbit(want))
        cr_assert_fail("%zu terms from %a gave %a, not %a", count, count ? values[0] : 0, got, want);
}

#define EXPECT(want, ...) expect(want, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))

Test(exact, edges)
{
    expect(0.0, NULL, 0);
    EXPECT(-0.0, -0.0, -0.0);
    EXPECT(0.0, -0.0, 0.0);
    EXPECT(0.0, -1, 1);
    EXPECT(1, 1e308, 1, -1e308);
    EXPECT(DBL_MAX, DBL_MAX, DBL_MAX, -DBL_MAX);
    EXPECT(DBL_MAX, DBL_MAX, 0x1p970, -DBL_TRUE_MIN);
    EXPECT(INFINITY, DBL_MAX, 0x1p970);
    EXPECT(-INFINITY, -DBL_MAX, -DBL_MAX, -DBL_MAX);
    EXPECT(-INFINITY, DBL_MAX, DBL_MAX, -INFINITY);
    EXPECT(NAN, INFINITY, 1, -INFINITY);
    EXPECT(NAN, INFINITY, -NAN);
    EXPECT(1, 1, 0x1p-53);
    EXPECT(1 + 0x1p-52, 1, 0x1p-53, DBL_TRUE_MIN);
    EXPECT(-1 - 0x1p-52, -1 - 0x1p-52, -0x1p-53, DBL_TRUE_MIN);
    EXPECT(DBL_MIN - DBL_TRUE_MIN, DBL_MIN, -DBL_TRUE_MIN);
}

Test(exact, a_term_at_any_depth_breaks_a_tie)
{
    for (int top = -1000; top < 1024; top += 13)
        for (int low = -1074; low < top - 53; low += top - low < 200 ? 1 : 17)
            EXPECT(ldexp(1 + 0x1p-52, top), ldexp(1, top), ldexp(1, top - 53), ldexp(1, low));
}

Test(exact, long_runs_of_large_terms_carry)
{
    static double values[1 << 16];

    for (int exponent = 0; exponent <= 1023; exponent += exponent < 32 ? 1 : 991) {
        for (size_t i = 0; i < COUNT_OF(values); i++)
            values[i] = -ldexp(2 - 0x1p-52, exponent);
        expect(values[0] * 0x1p16, values, COUNT_OF(values));
    }
}

static double draw_double(uint64_t *state, uint64_t exponent)
{
    uint64_t bits = sim_draw(state, UINT64_C(1) << 52) >> sim_draw(state, 52) << sim_draw(state, 52);
    double value;

    bits = (bits & ((UINT64_C(1) << 52) - 1)) | MIN(exponent, 2046) << 52 | sim_draw(state, 2) << 63;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

/* One addition is correctly rounded. Terms that cancel in pairs, of any size, must not disturb that. */
Test(exact, agrees_with_one_addition)
{
    SIM_EACH_SEED(seed, 20)
    {
        uint64_t state = seed;

        for (uint64_t exponent = 0; exponent < 2047; exponent++) {
            double a = draw_double(&state, exponent), b = draw_double(&state, exponent + sim_draw(&state, 60));
            double noise = draw_double(&state, sim_draw(&state, 2047));

            EXPECT(a + b, a, b);
            EXPECT(a + b == 0 ? 0.0 : a + b, noise, a, -noise, b);
        }
    }
}
