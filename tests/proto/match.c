/* The hashed matcher against two plain lists, with enough keys that its tables grow. */
#include <criterion/criterion.h>
#include <stdlib.h>

#include "proto/match/match.h"
#include "sim/sim.h"

enum {
    ITEMS = 1500
};

typedef struct {
    bool live, is_post;
    int source;
    uint64_t tag, mask;
    match_post_t post;
    match_message_t arrival;
} item_t;

static item_t *oldest_partner(item_t *items, const item_t *newest)
{
    for (item_t *item = items; item < newest; item++) {
        const item_t *post = item->is_post ? item : newest;
        const item_t *message = item->is_post ? newest : item;
        if (item->live && item->is_post != newest->is_post &&
            (post->source == COMM_ANY_SOURCE || post->source == message->source) &&
            ((post->tag ^ message->tag) & post->mask) == 0)
            return item;
    }
    return NULL;
}

static void withdraw(matcher_t *matcher, item_t *item)
{
    if (item->is_post)
        match_unpost(matcher, &item->post);
    else
        match_release(matcher, &item->arrival);
    item->live = false;
}

static void add(matcher_t *matcher, item_t *item, item_t *partner)
{
    item->live = !partner;
    if (item->is_post) {
        cr_assert_eq(match_find_unexpected(matcher, item->source, item->tag, item->mask),
                     partner ? &partner->arrival : NULL);
        item->post = (match_post_t){.entry = {.source = item->source, .tag = item->tag}, .mask = item->mask};
        if (partner)
            withdraw(matcher, partner);
        else
            match_post(matcher, &item->post);
        return;
    }
    cr_assert_eq(match_take_post(matcher, item->source, item->tag), partner ? &partner->post : NULL);
    item->arrival.entries[PATTERN_EXACT] = (match_entry_t){.source = item->source, .tag = item->tag};
    if (partner)
        partner->live = false;
    else
        match_hold(matcher, &item->arrival);
}

static void count_post(match_post_t *post, void *arg)
{
    *(size_t *)arg += CONTAINER_OF(post, item_t, post)->live;
}

Test(match, agrees_with_linear_search)
{
    SIM_EACH_SEED(seed, 60)
    {
        item_t *items = calloc(ITEMS, sizeof *items);
        uint64_t state = seed;
        const uint64_t tags = 1 + sim_draw(&state, 1 << sim_draw(&state, 10));
        const uint64_t rarity = 2 + sim_draw(&state, 40);
        matcher_t matcher;
        size_t visited = 0;

        match_init(&matcher);
        for (size_t i = 0; i < ITEMS; i++) {
            item_t *item = &items[i];
            /* The balance swings, so that each side gets to pile up. */
            item->is_post = sim_draw(&state, 10) < (i / 250 % 2 ? 2U : 8U);
            item->source = item->is_post && !sim_draw(&state, rarity) ? COMM_ANY_SOURCE : (int)sim_draw(&state, 3);
            item->tag = sim_draw(&state, tags) << (seed % 2 * 40);
            item->mask = sim_draw(&state, rarity) ? UINT64_MAX : sim_draw(&state, 2) * 0x30000000003;
            add(&matcher, item, oldest_partner(items, item));
            item_t *victim = &items[sim_draw(&state, i + 1)];
            if (victim->live && !sim_draw(&state, 4))
                withdraw(&matcher, victim);
        }
        match_each_post(&matcher, count_post, &visited);
        cr_assert_eq(visited, matcher.posted);
        match_destroy(&matcher);
        free(items);
    }
}
