#include "proto/shm/window.h"

#define BUDGET_MAX (2 * MIB)
#define BULK_WINDOW (4 * RING_PAGE) /* the narrowest in which both sides of a transfer can copy at once */
#define IDLE_TIME SECOND            /* long enough that faulting the pages in again costs little in comparison */

enum {
    BUDGET_RINGS = 16,
    BUSY_LAPS = 8 /* a window doubles once it has carried its own size this often */
};

void windows_init(windows_t *windows, host_t *host, size_t ring_size, size_t ranks)
{
    const size_t budget = MIN(BUDGET_MAX, BUDGET_RINGS * ring_size);

    *windows = (windows_t){.host = host, .budget = budget, .roomy = ranks * ring_size <= budget};
    list_init(&windows->wide);
}

/* After any change of the ring's window. */
static void recount(window_t *window)
{
    windows_t *windows = window->windows;
    const size_t counted = window->ring->window - RING_PAGE;

    windows->total += counted - window->counted;
    window->counted = counted;
    if (!counted)
        list_remove(&window->link);
    else if (list_empty(&window->link))
        list_append(&windows->wide, &window->link);
}

static void grant(window_t *window, size_t size)
{
    ring_writer_t *ring = window->ring;
    const size_t before = ring->window;

    if (window->windows->granted >= window->windows->budget)
        return;
    ring_set_window(ring, size);
    /* One pause is better than a page fault in each of the next messages, and the reader can then map pages in bulk. */
    for (size_t at = before; at < ring->window; at += RING_PAGE)
        (void)*(const volatile char *)(ring->data + at);
    window->granted += ring->window - before;
    window->windows->granted += ring->window - before;
}

static void narrow(window_t *window)
{
    window->windows->granted -= window->granted;
    window->granted = 0;
    ring_set_window(window->ring, RING_PAGE);
    recount(window);
}

void window_open(window_t *window, windows_t *windows, ring_writer_t *ring)
{
    *window = (window_t){.windows = windows, .ring = ring, .idle_tail = UINT64_MAX};
    list_init(&window->link);
    ring_set_window(ring, RING_PAGE);
}

void window_close(window_t *window)
{
    narrow(window);
}

void *window_reserve(window_t *window, size_t length, bool bulk)
{
    ring_writer_t *ring = window->ring;
    const uint64_t tail = ring->tail;

    if (window->windows->roomy && ring->window <= ring->mask)
        grant(window, ring->mask + 1);
    if (bulk && ring->window < BULK_WINDOW)
        ring_set_window(ring, BULK_WINDOW);
    if (window->carried >= BUSY_LAPS * ring->window) {
        window->carried = 0;
        grant(window, 2 * ring->window);
    }
    void *room = ring_reserve_within(ring, length);
    if (ring->tail != tail)
        window->carried += tail & ring->mask;
    if (!room && !bulk)
        room = ring_reserve_beyond(ring, length);
    recount(window);
    return room;
}

void windows_reclaim(windows_t *windows, nanos_t now)
{
    LIST_EACH (node, &windows->wide) {
        window_t *window = CONTAINER_OF(node, window_t, link);
        ring_writer_t *ring = window->ring;

        if (windows->total < windows->budget)
            return;
        if (ring->tail != window->idle_tail) {
            window->idle_tail = ring->tail;
            window->idle_since = now;
        } else if (now - window->idle_since >= IDLE_TIME && ring_drained(ring)) {
            /* The reader looks at one line only, and finds no stamp there either before or after. */
            windows->host->ops->discard(windows->host, ring->data, round_up(ring_extent(ring->mask + 1), HOST_PAGE));
            narrow(window);
        }
    }
}
