/*
 * MPI_Dims_create. The best factors are those with the least difference between the largest and the smallest; among
 * equals, those whose smallest is largest, then the next, and so on.
 */
#include <string.h>

#include "calls.h"
#include "mpi/base/argument.h"

enum {
    FACTORS_MAX = 31,  /* more than any int has */
    DIVISORS_MAX = 800 /* of any int, up to its square root */
};

typedef struct {
    int count; /* of factors; both lists are in ascending order */
    int trial[FACTORS_MAX], best[FACTORS_MAX];
    int spread; /* of the best */
    int divisors[DIVISORS_MAX], divisor_count;
} search_t;

/* The power, or some number above INT_MAX. */
static int64_t power(int64_t base, int exponent)
{
    int64_t result = 1;

    while (exponent-- > 0 && result <= INT_MAX)
        result *= base;
    return result;
}

/* Tries all ways to write `rest` as the factors from `at` on, with the divisors from `lowest` on. */
static void search_factors(search_t *search, int at, int lowest, int rest)
{
    const int left = search->count - at;
    int highest = lowest - 1;

    if (left == 1) {
        search->trial[at] = rest;
        if (rest - search->trial[0] < search->spread) {
            search->spread = rest - search->trial[0];
            memcpy(search->best, search->trial, sizeof search->best);
        }
        return;
    }
    while (highest + 1 < search->divisor_count && power(search->divisors[highest + 1], left) <= rest)
        highest++;
    for (int i = highest; i >= lowest; i--) {
        const int factor = search->trial[at] = search->divisors[i];

        /* A smaller factor only leaves more for the others. */
        if (power((int64_t)search->trial[0] + search->spread - 1, left - 1) < rest / factor)
            break;
        if (rest % factor == 0)
            search_factors(search, at + 1, i, rest / factor);
    }
}

static void list_divisors(search_t *search, int number)
{
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            search->divisors[search->divisor_count++] = divisor;
}

/* Writes `count` factors in descending order. */
static void factorize(int number, int count, int factors[FACTORS_MAX])
{
    int primes[FACTORS_MAX], prime_count = 0, rest = number;

    for (int prime = 2; prime <= rest / prime; prime++)
        for (; rest % prime == 0; rest /= prime)
            primes[prime_count++] = prime;
    if (rest > 1)
        primes[prime_count++] = rest;
    /* A prime gets a dimension to itself if there are enough for all, or if it outweighs the others together. */
    while (count > 1 && prime_count > 0 &&
           (prime_count <= count || primes[prime_count - 1] > number / primes[prime_count - 1])) {
        number /= *factors++ = primes[--prime_count];
        count--;
    }
    search_t search = {.count = count, .spread = INT_MAX};
    list_divisors(&search, number);
    search_factors(&search, 0, 0, number);
    for (int i = 0; i < count; i++)
        factors[i] = search.best[count - 1 - i];
}

int mpi_dims_create(int nnodes, int ndims, int dims[])
{
    int factors[FACTORS_MAX], rest = nnodes, open = 0;

    if (nnodes < 1)
        return error_make(MPI_ERR_ARG, "nnodes is %d", nnodes);
    if (ndims < 0)
        return error_make(MPI_ERR_DIMS, "ndims is %d", ndims);
    const int code = argument_array(ndims, "ndims", dims, "dims");
    if (code != MPI_SUCCESS)
        return code;
    for (int i = 0; i < ndims; i++) {
        if (dims[i] < 0 || (dims[i] && rest % dims[i]))
            return error_make(MPI_ERR_DIMS, "dims[%d] is %d, which does not fit a grid of %d", i, dims[i], nnodes);
        rest /= MAX(dims[i], 1);
        open += dims[i] == 0;
    }
    if (open == 0)
        return rest == 1 ? MPI_SUCCESS
                         : error_make(MPI_ERR_DIMS, "dims has %d places, and nnodes is %d", nnodes / rest, nnodes);
    factorize(rest, MIN(open, FACTORS_MAX), factors);
    for (int i = 0, next = 0; i < ndims; i++)
        if (dims[i] == 0)
            dims[i] = next < FACTORS_MAX ? factors[next++] : 1;
    return MPI_SUCCESS;
}
