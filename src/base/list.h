/* Intrusive circular lists. A node that is on no list points at itself, so removing it twice is harmless. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "base/util.h"

typedef struct list {
    struct list *next, *prev;
} list_t;

/* The body may remove `node`, and no other. */
#define LIST_EACH(node, head)                                                                                          \
    for (list_t *node = (head)->next, *node##_next = node->next; node != (head);                                       \
         node = node##_next, node##_next = node->next)

static inline void list_init(list_t *list)
{
    list->next = list;
    list->prev = list;
}

/* For a node: whether it is on no list. */
static inline bool list_empty(const list_t *list)
{
    return list->next == list;
}

/* Puts `node` before `at`: last in the list, when `at` is its head. */
static inline void list_append(list_t *at, list_t *node)
{
    node->prev = at->prev;
    node->next = at;
    at->prev->next = node;
    at->prev = node;
}

static inline void list_remove(list_t *node)
{
    node->prev->next = node->next;
    node->next->prev = node->prev;
    list_init(node);
}

/* From a list that is not empty. */
static inline list_t *list_take_last(list_t *head)
{
    list_t *node = head->prev;

    head->prev = node->prev;
    head->prev->next = head;
    list_init(node);
    return node;
}

/* Moves all nodes of `from` to `to`, which need not be initialized. */
static inline void list_move(list_t *to, list_t *from)
{
    list_append(from, to);
    list_remove(from);
}

#endif
