#include "mpi/base/object.h"

#include <stdlib.h>

bool layer_threaded = true;
pthread_mutex_t layer_mutex = PTHREAD_MUTEX_INITIALIZER;
object_t *_Atomic *_Atomic object_pages[KINDS][OBJECT_PAGES];

/* The slots of a kind. The one that has been vacant longest is taken first, so a stale handle stays bad for a while. */
typedef struct {
    handle_t used;           /* slots ever handed out, beyond the predefined ones */
    handle_t oldest, newest; /* the ends of the queue of vacant ones */
    handle_t vacant;         /* its length */
    handle_t *next[OBJECT_PAGES];
} slots_t;

enum {
    VACANT_MIN = 64 /* no slot is reused until so many are vacant */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static slots_t all_slots[KINDS];
/* Static, so that defining an object cannot fail. */
static object_t *_Atomic first_pages[KINDS][OBJECT_PAGE];

_Static_assert(ABI_PREDEFINED_SLOTS <= OBJECT_PAGE, "predefined objects fit the first page");

static void fill_slot(kind_t kind, handle_t slot, object_t *object)
{
    object_pages[kind][slot >> OBJECT_PAGE_BITS][slot & (OBJECT_PAGE - 1)] = object;
}

static handle_t *next_vacant(slots_t *slots, handle_t slot)
{
    return &slots->next[slot >> OBJECT_PAGE_BITS][slot & (OBJECT_PAGE - 1)];
}

void object_define(object_t *object, kind_t kind, handle_t handle)
{
    object->handle = handle;
    object->kind = (uint8_t)kind;
    object->destroy = NULL;
    object_pages[kind][0] = first_pages[kind];
    fill_slot(kind, object_slot(handle), object);
}

void object_undefine(const object_t *object)
{
    fill_slot(object->kind, object_slot(object->handle), NULL);
}

/* 0 if there is none. */
static handle_t take_slot(kind_t kind)
{
    slots_t *slots = &all_slots[kind];

    if (slots->vacant > VACANT_MIN) {
        const handle_t slot = slots->oldest;
        slots->oldest = *next_vacant(slots, slot);
        slots->vacant--;
        return slot;
    }
    const handle_t slot = ABI_PREDEFINED_SLOTS + slots->used, page = slot >> OBJECT_PAGE_BITS;
    if (page == OBJECT_PAGES)
        return 0;
    if (!object_pages[kind][page])
        object_pages[kind][page] = page ? calloc(OBJECT_PAGE, sizeof(object_t *)) : first_pages[kind];
    if (!slots->next[page])
        slots->next[page] = malloc(OBJECT_PAGE * sizeof(handle_t));
    if (!object_pages[kind][page] || !slots->next[page])
        return 0;
    slots->used++;
    return slot;
}

void *object_create(kind_t kind, size_t size, void (*destroy)(object_t *object))
{
    object_t *object = calloc(1, size);

    if (!object)
        return NULL;
    object->kind = (uint8_t)kind;
    object->destroy = destroy;
    atomic_init(&object->references, 1);
    pthread_mutex_lock(&mutex);
    const handle_t slot = take_slot(kind);
    if (slot) {
        object->handle = HANDLE_DYNAMIC | (handle_t)kind << OBJECT_SLOT_BITS | slot;
        fill_slot(kind, slot, object);
    }
    pthread_mutex_unlock(&mutex);
    if (slot)
        return object;
    free(object);
    return NULL;
}

void object_destroy(object_t *object)
{
    slots_t *slots = &all_slots[object->kind];
    const handle_t slot = object_slot(object->handle);

    pthread_mutex_lock(&mutex);
    fill_slot(object->kind, slot, NULL);
    *(slots->vacant++ ? next_vacant(slots, slots->newest) : &slots->oldest) = slot;
    slots->newest = slot;
    pthread_mutex_unlock(&mutex);
    object->destroy(object);
}
