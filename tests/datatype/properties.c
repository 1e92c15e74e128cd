/* Random type maps, against a naive one that lists every element. */
#include <criterion/criterion.h>

#include "mpi/datatype/external32.h"
#include "mpi/datatype/typemap.h"
#include "sim/seeds.h"

enum {
    ELEMENTS_MAX = 600,
    COPIES = 3 /* of the map, an extent apart, as in a call with that count */
};

#define BASIC(bytes)                                                                                                   \
    {                                                                                                                  \
        .size = bytes, .external_size = bytes, .elements = 1, .numbers = 1                                             \
    }
static const signature_unit_t basics[] = {BASIC(1), BASIC(2), BASIC(4), BASIC(4), BASIC(8), BASIC(16)};

typedef struct {
    typemap_t map;
    size_t count;
    struct {
        ptrdiff_t displacement;
        const signature_unit_t *basic;
    } elements[COPIES * ELEMENTS_MAX];
} model_t;

static uint64_t state;
static arena_t arena;

/* What the current seed has made. */
static model_t model;
static nest_t tiled;
static signature_t signature;
static ptrdiff_t places[COPIES * ELEMENTS_MAX * 16], low, high; /* of each packed byte, and their range */
static size_t size;

static size_t failure_in; /* the allocation that brings this to 0 fails */

void *__real_malloc(size_t length);
void *__real_realloc(void *old, size_t length);

void *__wrap_realloc(void *old, size_t length)
{
    return failure_in && !--failure_in ? NULL : __real_realloc(old, length);
}

void *__wrap_malloc(size_t length)
{
    return __wrap_realloc(NULL, length);
}

static ptrdiff_t between(ptrdiff_t least, ptrdiff_t most)
{
    state = hash_mix(state, 1);
    return least + (ptrdiff_t)(state % (uint64_t)(most - least + 1));
}

static void add_copies(model_t *to, const model_t *from, ptrdiff_t displacement, size_t count, ptrdiff_t stride)
{
    for (size_t copy = 0; copy < count; copy++) {
        for (size_t i = 0; i < from->count; i++) {
            to->elements[to->count] = from->elements[i];
            to->elements[to->count++].displacement += displacement + (ptrdiff_t)copy * stride;
        }
    }
}

static size_t some_copies(const model_t *to, const model_t *from, ptrdiff_t most)
{
    const size_t count = between(0, 15) ? between(1, most) : 0;

    return MIN(count, (ELEMENTS_MAX - to->count) / MAX(from->count, 1));
}

/* Often one with which blocks or loops merge. */
static ptrdiff_t some_stride(const typemap_t *map)
{
    const ptrdiff_t choices[] = {typemap_extent(map), (ptrdiff_t)map->nest.count * map->nest.stride,
                                 2 * typemap_extent(map), between(-70, 70)};

    return choices[between(0, 3)];
}

static void make(model_t *made, int depth);

static void make_join(model_t *made, model_t *part, int depth)
{
    const bool alike = between(0, 1), regular = alike && between(0, 1);
    const ptrdiff_t stride = between(-40, 40);
    typemap_join_t join = {0};

    for (ptrdiff_t i = 0, parts = between(1, 9); i < parts; i++) {
        if (!i || !alike)
            make(part, between(0, depth - 1));
        const ptrdiff_t touching = join.map.true_ub - part->map.true_lb;
        const ptrdiff_t displacement = regular ? i * stride : between(0, 1) ? touching : between(-200, 200);
        const size_t count = some_copies(made, part, regular ? 1 : 3);
        typemap_join_add(&arena, &join, &part->map, displacement, count);
        add_copies(made, part, displacement, count, typemap_extent(&part->map));
    }
    made->map = typemap_join_end(&arena, &join);
}

static void make(model_t *made, int depth)
{
    model_t *part = __real_malloc(sizeof *part);

    made->count = 0;
    if (!depth) {
        const signature_unit_t *basic = &basics[between(0, COUNT_OF(basics) - 1)];
        made->map = typemap_basic(basic, basic->size);
        made->elements[made->count].displacement = 0;
        made->elements[made->count++].basic = basic;
    } else if (between(0, 1)) {
        make_join(made, part, depth);
    } else {
        make(part, depth - 1);
        const ptrdiff_t displacement = between(-9, 9), stride = some_stride(&part->map);
        const size_t count = some_copies(made, part, between(0, 3) ? 5 : 40);
        made->map = typemap_repeat(&arena, &part->map, displacement, count, stride);
        add_copies(made, part, displacement, count, stride);
    }
    if (!between(0, 5))
        made->map = typemap_resize(&arena, &made->map, between(-9, 9), some_stride(&made->map));
    free(part);
}

static void make_seed(uint64_t seed)
{
    static model_t one;

    arena_free(&arena);
    state = seed;
    make(&one, between(1, 4));
    tiled = nest_tile(&arena, one.map.nest, typemap_extent(&one.map));
    cr_assert(!arena_failed(&arena));
    signature = (signature_t){one.map.signature.unit, COPIES * one.map.signature.count};
    model.map = one.map;
    model.count = size = low = high = 0;
    add_copies(&model, &one, 0, COPIES, typemap_extent(&one.map));
    for (size_t i = 0; i < model.count; i++) {
        for (size_t byte = 0; byte < model.elements[i].basic->size; byte++, size++) {
            places[size] = model.elements[i].displacement + (ptrdiff_t)byte;
            low = MIN(low, places[size]);
            high = MAX(high, places[size] + 1);
        }
    }
}

static void some_range(size_t *offset, size_t *length)
{
    *offset = between(0, 3) ? between(0, size) : 0;
    *length = between(0, 3) ? (size_t)between(0, size - *offset) : size - *offset;
}

static unsigned char *some_bytes(size_t length)
{
    unsigned char *bytes = malloc(length + 1);

    for (size_t i = 0; i <= length; i++)
        bytes[i] = between(0, 255);
    return bytes;
}

static void clean_up(void)
{
    arena_free(&arena);
}

TestSuite(typemap, .fini = clean_up);

Test(typemap, size_and_true_bounds_are_those_of_the_elements)
{
    SIM_EACH_SEED(seed, 1000)
    {
        make_seed(seed);
        ptrdiff_t first = size ? PTRDIFF_MAX : 0, end = size ? PTRDIFF_MIN : 0;
        for (size_t i = 0; i < size / COPIES; i++) {
            first = MIN(first, places[i]);
            end = MAX(end, places[i] + 1);
        }
        cr_assert(typemap_size(&model.map) * COPIES == size && signature_size(signature) == size);
        cr_assert(model.map.true_lb == first && model.map.true_ub == end);
    }
}

Test(typemap, any_range_packs_and_unpacks_and_touches_nothing_else)
{
    SIM_EACH_SEED(seed, 1000)
    {
        make_seed(seed);
        const size_t span = high - low;
        unsigned char *memory = some_bytes(span), *packed = some_bytes(size), *expected = malloc(MAX(span, size) + 1);
        for (int round = 0; round < 6; round++) {
            size_t offset, length;
            some_range(&offset, &length);

            memcpy(expected, packed, size + 1);
            for (size_t i = 0; i < length; i++)
                expected[i] = memory[places[offset + i] - low];
            nest_pack(&tiled, nest_address(memory, -low), offset, packed, length);
            cr_assert(memcmp(packed, expected, size + 1) == 0);

            memcpy(expected, memory, span + 1);
            for (size_t i = 0; i < length; i++)
                expected[places[offset + i] - low] = packed[i] = between(0, 255);
            nest_unpack(&tiled, nest_address(memory, -low), offset, packed, length);
            cr_assert(memcmp(memory, expected, span + 1) == 0);
        }
        free(memory);
        free(packed);
        free(expected);
    }
}

typedef struct {
    size_t at, end;
    size_t runs_left;
    bool wrong;
} visit_t;

static bool check_run(void *arg, ptrdiff_t displacement, size_t length)
{
    visit_t *visit = arg;

    visit->wrong |= !visit->runs_left || !length || length > visit->end - visit->at;
    for (size_t i = 0; i < length && !visit->wrong; i++)
        visit->wrong |= places[visit->at++] != displacement + (ptrdiff_t)i;
    visit->wrong |= visit->at < visit->end && places[visit->at] == displacement + (ptrdiff_t)length;
    return --visit->runs_left;
}

Test(typemap, a_visit_gives_the_longest_runs_until_it_is_stopped)
{
    SIM_EACH_SEED(seed, 1000)
    {
        size_t offset, length;
        make_seed(seed);
        some_range(&offset, &length);
        visit_t visit = {offset, offset + length, seed % 2 ? SIZE_MAX : (size_t)between(1, 20), false};
        const bool finished = nest_visit(&tiled, offset, length, check_run, &visit);
        cr_assert(!visit.wrong);
        cr_assert(finished ? visit.at == visit.end && visit.runs_left : !visit.runs_left);
    }
}

Test(typemap, bytes_in_one_piece_are_one_block)
{
    SIM_EACH_SEED(seed, 1000)
    {
        bool one_piece = true;
        make_seed(seed);
        for (size_t i = 1; i < size; i++)
            one_piece &= places[i] == places[i - 1] + 1;
        cr_assert(nest_is_block(&tiled) == one_piece);
    }
}

static void check_elements(void *arg, const signature_unit_t *basic, size_t count)
{
    visit_t *visit = arg;

    while (count-- && !visit->wrong)
        visit->wrong = visit->at == visit->end || model.elements[visit->at++].basic != basic;
}

Test(typemap, the_signature_walks_and_counts_the_elements)
{
    SIM_EACH_SEED(seed, 1000)
    {
        make_seed(seed);
        visit_t visit = {.end = model.count};
        signature_visit(signature, check_elements, &visit);
        for (size_t i = 0, bytes = 0, got; i < model.count; bytes += model.elements[i++].basic->size) {
            visit.wrong |= !signature_count_elements(signature.unit, bytes, &got) || got != i;
            if (model.elements[i].basic->size > 1)
                visit.wrong |= signature_count_elements(signature.unit, bytes + 1, &got);
        }
        cr_assert(!visit.wrong && visit.at == model.count);
    }
}

Test(typemap, external32_reverses_each_element)
{
    SIM_EACH_SEED(seed, 300)
    {
        make_seed(seed);
        const size_t span = high - low;
        unsigned char *memory = some_bytes(span), *external = some_bytes(size), *back = calloc(span + 1, 1);
        bool wrong = false;
        external32_pack(&tiled, signature, nest_address(memory, -low), external);
        external32_unpack(&tiled, signature, nest_address(back, -low), external);
        for (size_t i = 0, at = 0; i < model.count; i++) {
            const size_t start = model.elements[i].displacement - low;
            for (size_t byte = start + model.elements[i].basic->size; byte-- > start;)
                wrong |= external[at++] != memory[byte] || back[byte] != memory[byte];
        }
        cr_assert(!wrong);
        free(memory);
        free(external);
        free(back);
    }
}

Test(typemap, any_allocation_may_fail)
{
    SIM_EACH_SEED(seed, 100)
    {
        for (size_t nth = 1, left = 0; !left; nth++) {
            state = seed;
            failure_in = nth;
            make(&model, 3);
            left = failure_in;
            failure_in = 0;
            cr_assert(left ? !arena.no_memory : arena.no_memory && !typemap_size(&model.map));
            arena_free(&arena);
            arena.no_memory = false;
        }
    }
}
