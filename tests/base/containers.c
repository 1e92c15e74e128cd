#include <criterion/criterion.h>

#include "base/list.h"
#include "base/map.h"
#include "base/pool.h"

typedef struct {
    int digit;
    list_t link;
} item_t;

/* The list's digits as a number, once the backward links are seen to match. */
static int digits(list_t *head)
{
    int number = 0;

    LIST_EACH (node, head) {
        cr_assert(node->next->prev == node && node->prev->next == node);
        number = number * 10 + CONTAINER_OF(node, item_t, link)->digit;
    }
    return number;
}

Test(list, keeps_order_through_insertion_removal_and_move)
{
    item_t items[] = {{.digit = 1}, {.digit = 2}, {.digit = 3}, {.digit = 4}};
    list_t head, other;

    list_init(&head);
    for (int i = 0; i < 3; i++)
        list_append(&head, &items[i].link);
    list_append(&items[1].link, &items[3].link);
    cr_assert_eq(digits(&head), 1423);

    LIST_EACH (node, &head)
        if (CONTAINER_OF(node, item_t, link)->digit % 2 == 0)
            list_remove(node);
    list_remove(&items[1].link);
    cr_assert(list_empty(&items[1].link));
    cr_assert_eq(digits(&head), 13);

    list_move(&other, &head);
    cr_assert(list_empty(&head));
    cr_assert_eq(digits(&other), 13);
    list_move(&other, &head);
    cr_assert(list_empty(&other) && list_empty(&head));
}

Test(map, zeroed_is_empty)
{
    map_t map = {0};
    size_t cursor = 0;

    map_remove(&map, 1);
    cr_assert(!map_get(&map, 0) && !map_next(&map, &cursor) && map_count(&map) == 0);
    map_destroy(&map);
}

Test(map, agrees_with_an_array)
{
    enum {
        KEYS = 500
    };
    static char values[2];
    void *expected[KEYS] = {0};
    map_t map = {0};
    size_t count = 0;

    for (uint64_t step = 0; step < 50000; step++) {
        const uint64_t draw = hash_mix(1, step);
        const size_t slot = draw % KEYS;
        /* Keys that differ only in their high half, as those made of a job and a rank do. */
        const uint64_t key = (uint64_t)slot << 40;
        void *value = (draw >> 32) % 3 ? &values[step % 2] : NULL;

        if (map_get(&map, key) != expected[slot] || map_count(&map) != count)
            cr_assert_fail("wrong at step %d", (int)step);
        count += (value != NULL) - (expected[slot] != NULL);
        expected[slot] = value;
        if (!value)
            map_remove(&map, key);
        else if (!map_put(&map, key, value))
            cr_assert_fail("out of memory");
    }
    cr_assert_eq(map_count(&map), count);
    map_destroy(&map);
}

Test(map, visits_each_entry_once_while_they_are_removed)
{
    int visits[100] = {0};
    map_t map = {0};
    size_t cursor = 0;

    for (size_t i = 0; i < COUNT_OF(visits); i++)
        cr_assert(map_put(&map, i, &visits[i]));
    for (int *entry; (entry = map_next(&map, &cursor));) {
        ++*entry;
        map_remove(&map, entry - visits);
    }
    for (size_t i = 0; i < COUNT_OF(visits); i++)
        cr_assert_eq(visits[i], 1);
    cr_assert_eq(map_count(&map), 0);
    map_destroy(&map);
}

Test(pool, hands_out_aligned_separate_objects_up_to_its_limit)
{
    enum {
        LIMIT = 70,
        SIZE = 100
    };
    char *objects[LIMIT];
    pool_t pool;

    pool_init(&pool, SIZE, LIMIT);
    for (int i = 0; i < LIMIT; i++) {
        objects[i] = pool_get(&pool);
        cr_assert(objects[i] && (uintptr_t)objects[i] % CACHE_LINE == 0);
        memset(objects[i], i, SIZE);
    }
    cr_assert_null(pool_get(&pool));
    for (int i = 0; i < LIMIT; i++)
        cr_assert(objects[i][0] == i && objects[i][SIZE - 1] == i);
    pool_put(&pool, objects[7]);
    cr_assert_eq(pool_get(&pool), objects[7]);
    pool_destroy(&pool);
}
