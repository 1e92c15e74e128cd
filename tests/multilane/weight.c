#include "proto/multilane/weight.h"

#include <math.h>

#include "fixture.h"

static weights_t draw_weights(uint64_t *state, weight_input_t *inputs)
{
    const size_t count = 1 + sim_draw(state, LIMIT_LANES);
    weights_t weights;

    for (size_t i = 0; i < count; i++)
        inputs[i] = (weight_input_t){.rate = (double)(1 + (sim_draw(state, 1U << 30) >> sim_draw(state, 30))),
                                     .smallest = LAYOUT_GRAIN * sim_draw(state, 128),
                                     .largest = LAYOUT_GRAIN * (128 + sim_draw(state, 4096))};
    weights_set(&weights, inputs, count);
    return weights;
}

Test(weight, weights_sum_to_one_and_follow_rates)
{
    SIM_EACH_SEED(seed, 300)
    {
        weight_input_t inputs[LIMIT_LANES];
        uint64_t state = seed;
        const weights_t weights = draw_weights(&state, inputs);
        double total = 0;
        uint32_t weight_sum = 0;
        size_t largest_sum = 0;

        for (size_t i = 0; i < weights.count; i++)
            total += inputs[i].rate;
        for (size_t i = 0; i < weights.count; i++) {
            const weight_t *lane = &weights.lanes[i];

            weight_sum += lane->weight;
            largest_sum += inputs[i].largest;
            cr_assert(lane->weight > 0 && lane->weight_sum == weight_sum && lane->largest_sum == largest_sum);
            cr_assert(fabs(lane->weight - inputs[i].rate / total * WEIGHT_ONE) <= LIMIT_LANES);
        }
        cr_assert_eq(weight_sum, 65536);
    }
}

static bool split_is_fair(const weights_t *weights, size_t length)
{
    size_t shares[LIMIT_LANES];
    size_t left = length;

    weights_split(weights, length, shares);
    for (size_t i = 0; i < weights->count; i++) {
        const weight_t *lane = &weights->lanes[i];
        const long double error = shares[i] - (long double)length * lane->weight / WEIGHT_ONE;
        const long double rounding = LAYOUT_GRAIN + 2;

        if (shares[i] > left || error < -(rounding + (shares[i] && i != weights->heaviest ? 0 : lane->smallest)))
            return false;
        if (i != weights->heaviest &&
            (error > rounding || shares[i] % LAYOUT_GRAIN || (shares[i] && shares[i] < lane->smallest)))
            return false;
        left -= shares[i];
    }
    return left == 0;
}

Test(weight, a_split_covers_each_byte_once_by_weight_at_any_length)
{
    SIM_EACH_SEED(seed, 300)
    {
        weight_input_t inputs[LIMIT_LANES];
        uint64_t state = seed;
        const weights_t weights = draw_weights(&state, inputs);
        bool fair = split_is_fair(&weights, 0);

        for (int shift = 0; shift < 64; shift++)
            fair &= split_is_fair(&weights, SIZE_MAX >> shift) &&
                    split_is_fair(&weights, sim_draw(&state, SIZE_MAX >> shift));
        cr_assert(fair);
    }
}
