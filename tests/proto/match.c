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

static match_message_t *find_message(const match_queue_t *queue, const item_t *item)
{
    match_message_t *message = match_first(queue);

    while (message->record != item)
        message = match_next(queue, message);
    return message;
}

static void withdraw(matcher_t *matcher, item_t *item)
{
    if (item->is_post)
        match_unpost(matcher, &item->post);
    else
        match_release(&matcher->unexpected, find_message(&matcher->unexpected, item));
    item->live = false;
}

static void add(matcher_t *matcher, item_t *item, item_t *partner)
{
    item->live = !partner;
    if (item->is_post) {
        item->post.key = (match_key_t){item->tag, item->mask, item->source};
        const match_message_t *found = match_find(&matcher->unexpected, &item->post.key);
        cr_assert_eq(found ? found->record : NULL, partner);
        if (partner)
            withdraw(matcher, partner);
        else
            match_post(matcher, &item->post);
        return;
    }
    cr_assert_eq(match_take_post(matcher, item->source, item->tag), partner ? &partner->post : NULL);
    if (partner)
        partner->live = false;
    else
        cr_assert(match_hold(&matcher->unexpected, &(match_message_t){item->tag, item->source, .record = item}));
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
        const uint64_t rarity = 1 + sim_draw(&state, 1 << sim_draw(&state, 6));
        const uint64_t masks = 1 + sim_draw(&state, 1 << sim_draw(&state, 8));
        matcher_t matcher;
        size_t visited = 0;

        match_init(&matcher);
        for (size_t i = 0; i < ITEMS; i++) {
            item_t *item = &items[i];
            /* The balance swings, so that each side gets to pile up. */
            item->is_post = sim_draw(&state, 10) < (i / 250 % 2 ? 2U : 8U);
            item->source = item->is_post && !sim_draw(&state, rarity) ? COMM_ANY_SOURCE : (int)sim_draw(&state, 3);
            item->tag = sim_draw(&state, tags) << (seed % 2 * 40);
            item->mask = sim_draw(&state, rarity) ? UINT64_MAX : sim_draw(&state, masks) * 0x10000000001;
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

/* Half a million, so that a search in a line would run into the time-out. */
Test(match, finds_masked_receives_and_their_messages_in_long_queues)
{
    enum {
        COUNT = 500000
    };
    const uint64_t mask = 0xffffff00;
    match_post_t *posts = calloc(COUNT, sizeof *posts);
    matcher_t matcher;
    size_t right = 0;

    match_init(&matcher);
    for (uint32_t i = 0; i < COUNT; i++) {
        posts[i].key = (match_key_t){i << 8 | 1, mask, i % 2 ? 3 : COMM_ANY_SOURCE};
        match_post(&matcher, &posts[i]);
        match_hold(&matcher.unexpected, &(match_message_t){i << 8 | 2, 3, .id = i});
    }
    for (uint32_t i = COUNT; i-- > 0;) {
        match_message_t *message = match_find(&matcher.unexpected, &posts[i].key);
        right += message->id == i && match_take_post(&matcher, 3, message->tag) == &posts[i];
        match_release(&matcher.unexpected, message);
    }
    cr_assert_eq(right, COUNT);
    cr_assert_null(matcher.unexpected.messages, "the memory of a flood is kept");
    match_destroy(&matcher);
    free(posts);
}
