#include "proto/multilane/weight.h"

void weights_set(weights_t *weights, const weight_input_t *inputs, size_t count)
{
    double total = 0;
    uint32_t given = 0;

    weights->count = count;
    weights->heaviest = 0;
    for (size_t i = 0; i < count; i++) {
        total += inputs[i].rate;
        if (inputs[i].rate > inputs[weights->heaviest].rate)
            weights->heaviest = i;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t weight = (uint32_t)(inputs[i].rate / total * WEIGHT_ONE);

        weights->lanes[i] =
            (weight_t){.weight = MAX(weight, 1), .smallest = inputs[i].smallest, .largest = inputs[i].largest};
        given += weights->lanes[i].weight;
    }
    for (size_t i = 0; i < count; i++) {
        weight_t *lane = &weights->lanes[i];

        if (i == weights->heaviest)
            lane->weight += WEIGHT_ONE - given;
        lane->weight_sum = lane->weight + (i ? lane[-1].weight_sum : 0);
        lane->largest_sum = lane->largest + (i ? lane[-1].largest_sum : 0);
    }
}

/* In two parts, since the plain product would overflow. */
static size_t scale(size_t length, uint32_t weight)
{
    return (length >> COMM_WEIGHT_SHIFT) * weight + (((length & (WEIGHT_ONE - 1)) * weight) >> COMM_WEIGHT_SHIFT);
}

void weights_split(const weights_t *weights, size_t length, size_t shares[LIMIT_LANES])
{
    size_t start = 0;
    size_t rest = length;

    for (size_t i = 0; i < weights->count; i++) {
        const size_t end = scale(length, weights->lanes[i].weight_sum) & ~(LAYOUT_GRAIN - 1);

        shares[i] = end - start < weights->lanes[i].smallest ? 0 : end - start;
        rest -= shares[i];
        start = end;
    }
    shares[weights->heaviest] += rest;
}
