/* Particular type maps: huge ones, those that must collapse, and those that overflow. */
#include <criterion/criterion.h>

#include "mpi/datatype/typemap.h"

static const signature_unit_t eight = {.size = 8, .external_size = 8, .elements = 1, .numbers = 1};
static const signature_unit_t one = {.size = 1, .external_size = 1, .elements = 1, .numbers = 1};
static arena_t arena;
static typemap_t word, byte;

static void set_up(void)
{
    word = typemap_basic(&eight, 8);
    byte = typemap_basic(&one, 1);
}

static void clean_up(void)
{
    arena_free(&arena);
}

TestSuite(shapes, .init = set_up, .fini = clean_up);

static bool note_first(void *arg, ptrdiff_t displacement, size_t length)
{
    *(nest_t *)arg = nest_block(displacement, length);
    return false;
}

Test(shapes, a_huge_vector_is_small_and_is_entered_anywhere)
{
    const size_t blocks = (size_t)1 << 31, rows = 1 << 20;
    const ptrdiff_t pitch = 16 * (ptrdiff_t)blocks + 8;
    const typemap_t row = typemap_repeat(&arena, &word, 0, blocks, 16);
    nest_t run;

    cr_assert_null(arena.blocks);
    const typemap_t face = typemap_repeat(&arena, &row, 0, rows, pitch);
    cr_assert_eq(typemap_size(&face), 8 * blocks * rows);
    cr_assert(!nest_visit(&face.nest, 8 * (77777 * blocks + 5) + 3, 8 * blocks * 1000, note_first, &run));
    cr_assert(run.offset == 77777 * pitch + 5 * 16 + 3 && run.length == 5);
}

Test(shapes, a_regular_list_and_a_loop_of_it_are_one_loop)
{
    typemap_join_t join = {0};

    for (ptrdiff_t i = 0; i < 1000; i++)
        typemap_join_add(&arena, &join, &word, 40 + 24 * i, 2);
    const typemap_t list = typemap_join_end(&arena, &join);
    const nest_t nest = typemap_repeat(&arena, &list, 0, 7, 24000).nest;
    cr_assert(nest.offset == 40 && nest.count == 7000 && nest.stride == 24 && nest.length == 16 && !nest.body);
    cr_assert_null(arena.blocks);
}

Test(shapes, padding_follows_the_strictest_element)
{
    typemap_join_t join = {0};

    typemap_join_add(&arena, &join, &word, 4, 1);
    typemap_join_add(&arena, &join, &byte, 12, 3);
    const typemap_t joined = typemap_join_end(&arena, &join), padded = typemap_pad(&arena, &joined);
    cr_assert(joined.ub == 15 && padded.lb == 4 && padded.ub == 20 && padded.true_ub == 15);
}

static bool overflowed(typemap_t map)
{
    const bool result = arena.overflow && !typemap_size(&map);

    arena.overflow = false;
    return result;
}

Test(shapes, overflow_is_reported)
{
    const typemap_t half = typemap_repeat(&arena, &byte, 0, (size_t)1 << 62, 1);
    typemap_join_t sizes = {0}, bounds = {0};

    cr_assert(!overflowed(half));
    cr_assert(overflowed(typemap_repeat(&arena, &half, 0, 4, 0)));
    cr_assert(overflowed(typemap_repeat(&arena, &word, 0, 3, PTRDIFF_MAX / 2)));
    cr_assert(overflowed(typemap_repeat(&arena, &word, 0, 2, PTRDIFF_MIN)));
    cr_assert(overflowed(typemap_repeat(&arena, &word, PTRDIFF_MAX - 7, 1, 0)));
    cr_assert(overflowed(typemap_resize(&arena, &word, 1, PTRDIFF_MAX)));
    typemap_join_add(&arena, &sizes, &half, 0, 1);
    typemap_join_add(&arena, &sizes, &half, 0, 1);
    cr_assert(overflowed(typemap_join_end(&arena, &sizes)));
    typemap_join_add(&arena, &bounds, &word, PTRDIFF_MIN / 2, 1);
    typemap_join_add(&arena, &bounds, &word, PTRDIFF_MAX / 2, 1);
    cr_assert(overflowed(typemap_join_end(&arena, &bounds)));
}
