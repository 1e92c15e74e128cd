#include "coll/derived/exact.h"

#include <stdlib.h>

#include "coll/derived/compound.h"

enum {
    DIGIT_BITS = 32,
    FRACTION_BITS = 52,
    EXPONENT_SPECIAL = 0x7ff,
    /* A term adds under 2^52 to a digit, so this many fit between carries. */
    BATCH = 1024
};

#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)
#define INFINITY_BITS ((uint64_t)EXPONENT_SPECIAL << FRACTION_BITS)
#define NAN_BITS (INFINITY_BITS | HIDDEN_BIT >> 1)

static void carry(int64_t *digits)
{
    for (int i = 0; i < EXACT_DIGITS; i++) {
        digits[i + 1] += digits[i] >> DIGIT_BITS;
        digits[i] &= UINT32_MAX;
    }
}

static inline void add_term(exact_t *exact, const double *value)
{
    uint64_t bits;

    memcpy(&bits, value, sizeof(bits));
    const unsigned exponent = (unsigned)(bits >> FRACTION_BITS) & EXPONENT_SPECIAL, negative = (unsigned)(bits >> 63);
    uint64_t fraction = bits & (HIDDEN_BIT - 1);
    if (UNLIKELY(exponent == EXPONENT_SPECIAL)) {
        *(fraction ? &exact->nans : &exact->infinities[negative]) = 1;
        return;
    }
    exact->signs[negative] = 1;
    const int64_t sign = 1 - 2 * (int64_t)negative;
    const unsigned position = exponent ? exponent - 1 : 0;
    fraction |= exponent ? HIDDEN_BIT : 0;
    exact->digits[position / DIGIT_BITS] += sign * (int64_t)(fraction << position % DIGIT_BITS & UINT32_MAX);
    exact->digits[position / DIGIT_BITS + 1] += sign * (int64_t)(fraction >> (DIGIT_BITS - position % DIGIT_BITS));
}

void exact_accumulate(exact_t *exact, const double *values, size_t count)
{
    *exact = (exact_t){0};
    for (size_t first = 0; first < count; first += BATCH) {
        for (size_t i = first; i < MIN(first + BATCH, count); i++)
            add_term(exact, &values[i]);
        carry(exact->digits);
    }
}

/* The bits of the double nearest to a number that is not negative, and whose digits are carried. */
static uint64_t round_magnitude(const int64_t *digits)
{
    int top = EXACT_DIGITS, length, dropped, spare;
    uint64_t window, mantissa, rest;

    if (digits[top])
        return INFINITY_BITS;
    while (top > 1 && !digits[top])
        top--;
    window = (uint64_t)digits[top] << DIGIT_BITS | (uint64_t)digits[top - 1];
    /* Up to the first binade of normal numbers, the number is its own encoding. */
    if (top == 1 && window < 2 * HIDDEN_BIT)
        return window;

    /* The window takes the leading 64 bits, and its last says whether anything lies below. */
    spare = __builtin_clzll(window);
    rest = top > 1 ? (uint64_t)digits[top - 2] << spare : 0;
    window = window << spare | rest >> DIGIT_BITS | ((rest & UINT32_MAX) != 0);
    for (int i = 0; i < top - 2; i++)
        window |= digits[i] != 0;

    length = (top + 1) * DIGIT_BITS - spare;
    dropped = 64 - (FRACTION_BITS + 1);
    mantissa = window >> dropped;
    rest = window << (64 - dropped);
    mantissa += rest + (mantissa & 1) > UINT64_C(1) << 63;
    /* The hidden bit adds the 1 that the exponent lacks, or 2 if rounding has carried. */
    return MIN(((uint64_t)(length - FRACTION_BITS - 1) << FRACTION_BITS) + mantissa, INFINITY_BITS);
}

double exact_round(exact_t *exact)
{
    uint64_t bits, negative;
    double sum;

    carry(exact->digits);
    negative = exact->digits[EXACT_DIGITS] < 0;
    if (negative) {
        for (int i = 0; i <= EXACT_DIGITS; i++)
            exact->digits[i] = -exact->digits[i];
        carry(exact->digits);
    }
    if (exact->nans || (exact->infinities[0] && exact->infinities[1]))
        bits = NAN_BITS;
    else if (exact->infinities[0] || exact->infinities[1])
        bits = INFINITY_BITS | (uint64_t)(exact->infinities[1] != 0) << 63;
    else
        bits = round_magnitude(exact->digits) | (negative | (exact->signs[1] && !exact->signs[0])) << 63;
    memcpy(&sum, &bits, sizeof(sum));
    return sum;
}

typedef struct {
    compound_t compound;
    double *sum;
    exact_t total;
} exact_sum_t;

static const request_class_t exact_class = {
    .kind = REQUEST_COMPOUND, .name = "exact sum", .describe = compound_describe};

static comm_status_t conclude(compound_t *compound)
{
    exact_sum_t *state = CONTAINER_OF(compound, exact_sum_t, compound);

    *state->sum = exact_round(&state->total);
    return COMM_OK;
}

void exact_start(comm_request_t *request, comm_group_t *group, const exact_t *own, double *sum)
{
    exact_sum_t *state = malloc(sizeof(*state));
    kernel_t kernel;

    request_begin(request, &exact_class, COMM_NO_RANK, 0);
    if (!state) {
        coll_refuse(request, group);
        return;
    }
    *state = (exact_sum_t){.compound = {.conclude = conclude, .group = group}, .sum = sum, .total = *own};
    (void)kernel_select(COMM_INT64, COMM_SUM, &kernel);
    compound_start(&state->compound, request,
                   &(coll_call_t){.kind = COLL_ALLREDUCE,
                                  .purpose = COLL_FOR_EXACT_SUM,
                                  .in = &state->total,
                                  .out = &state->total,
                                  .length = sizeof(state->total),
                                  .kernel = &kernel});
}
