/*
 * Objects and their handles. On every ABI a handle is a number: a predefined one's is the ABI's, and any other holds
 * the object's kind and its slot in that kind's table. So a bad handle is found out, and never followed.
 */
#ifndef MPI_BASE_OBJECT_H
#define MPI_BASE_OBJECT_H

#include <stdatomic.h>

#include "abi.h"
#include "mpi/base/util.h"

/* The kind, the struct that starts with its object_t, the null handle, the class of a bad handle, and its word. */
#define EACH_OBJECT_KIND(X)                                                                                            \
    X(COMM, communicator, MPI_COMM_NULL, MPI_ERR_COMM, "a communicator")                                               \
    X(DATATYPE, datatype, MPI_DATATYPE_NULL, MPI_ERR_TYPE, "a datatype")                                               \
    X(ERRHANDLER, errhandler, MPI_ERRHANDLER_NULL, MPI_ERR_ERRHANDLER, "an error handler")                             \
    X(FILE, file, MPI_FILE_NULL, MPI_ERR_FILE, "a file")                                                               \
    X(GROUP, group, MPI_GROUP_NULL, MPI_ERR_GROUP, "a group")                                                          \
    X(INFO, info, MPI_INFO_NULL, MPI_ERR_INFO, "an info object")                                                       \
    X(KEYVAL, keyval, MPI_KEYVAL_INVALID, MPI_ERR_KEYVAL, "a keyval")                                                  \
    X(MESSAGE, message, MPI_MESSAGE_NULL, MPI_ERR_REQUEST, "a message")                                                \
    X(OP, op, MPI_OP_NULL, MPI_ERR_OP, "an operator")                                                                  \
    X(REQUEST, request, MPI_REQUEST_NULL, MPI_ERR_REQUEST, "a request")                                                \
    X(SESSION, session, MPI_SESSION_NULL, MPI_ERR_SESSION, "a session")                                                \
    X(WIN, window, MPI_WIN_NULL, MPI_ERR_WIN, "a window")

#define X(kind, name, ...) typedef struct name name##_t;
EACH_OBJECT_KIND(X)
#undef X

typedef enum {
#define X(kind, ...) KIND_##kind,
    EACH_OBJECT_KIND(X)
#undef X
    KINDS
} kind_t;

typedef uint32_t handle_t;

/* A handle of any type as a number, and the handle of an object or of NULL. */
#define HANDLE_VALUE(handle) ((handle_t)(uintptr_t)(handle))
#define HANDLE_OF(type, kind, object) ((type)(uintptr_t)object_handle(kind, object))

typedef struct object {
    handle_t handle;
    uint8_t kind;
    _Atomic uint32_t references;
    void (*destroy)(struct object *object); /* frees it; NULL for a predefined one, whose references are not counted */
} object_t;

/* What communicators, windows, files and sessions start with: errors are raised on them. */
typedef struct {
    object_t object;
    errhandler_t *errhandler; /* see errhandler.h */
} subject_t;

enum {
    OBJECT_SLOT_BITS = 24,
    OBJECT_PAGE_BITS = 12,
    OBJECT_PAGE = 1 << OBJECT_PAGE_BITS,
    OBJECT_PAGES = 1 << (OBJECT_SLOT_BITS - OBJECT_PAGE_BITS)
};

/* The least handle that is not predefined, on any ABI. */
#define HANDLE_DYNAMIC 0xe0000000u

/* Pages are never moved or freed, so readers need no lock. */
extern HIDDEN object_t *_Atomic *_Atomic object_pages[KINDS][OBJECT_PAGES];

static inline handle_t object_slot(handle_t handle)
{
    return handle >= HANDLE_DYNAMIC ? handle & ((1u << OBJECT_SLOT_BITS) - 1) : abi_predefined_slot(handle);
}

/* NULL for the null handle, and for a bad one. */
static inline void *object_find(kind_t kind, handle_t handle)
{
    const handle_t slot = object_slot(handle);
    object_t *_Atomic *page = atomic_load_explicit(&object_pages[kind][slot >> OBJECT_PAGE_BITS], memory_order_acquire);
    object_t *object = page ? atomic_load_explicit(&page[slot & (OBJECT_PAGE - 1)], memory_order_acquire) : NULL;

    return object && object->handle == handle ? object : NULL;
}

static inline handle_t object_handle(kind_t kind, const void *object)
{
    if (object)
        return ((const object_t *)object)->handle;
    switch (kind) {
#define X(kind, name, null, ...)                                                                                       \
    case KIND_##kind:                                                                                                  \
        return HANDLE_VALUE(null);
        EACH_OBJECT_KIND(X)
#undef X
    default:
        return 0;
    }
}

/* Registers a predefined object, which lasts for ever. It may be called from a CONSTRUCTOR. */
void object_define(object_t *object, kind_t kind, handle_t handle);
/* Its handle is a bad one from then on. */
void object_undefine(const object_t *object);
/* A zeroed object of `size` bytes, with a handle and one reference. NULL if memory or handles have run out, which is
 * error_no_memory() to the program. `destroy` runs when the last reference has gone, and ends with free(). */
void *object_create(kind_t kind, size_t size, void (*destroy)(object_t *object));
void object_destroy(object_t *object);

/* Adds to the references, and returns how many there are then. */
static inline uint32_t object_count(object_t *object, uint32_t change)
{
    if (UNLIKELY(layer_threaded))
        return atomic_fetch_add(&object->references, change) + change;
    const uint32_t references = atomic_load_explicit(&object->references, memory_order_relaxed) + change;
    atomic_store_explicit(&object->references, references, memory_order_relaxed);
    return references;
}

/* Both take any kind of object, or NULL. The first returns its argument. */
static inline void *object_hold(void *object)
{
    if (object && ((object_t *)object)->destroy)
        object_count(object, 1);
    return object;
}

static inline void object_release(void *object)
{
    if (object && ((object_t *)object)->destroy && object_count(object, UINT32_MAX) == 0)
        object_destroy(object);
}

static inline bool object_is_predefined(const void *object)
{
    return !((const object_t *)object)->destroy;
}

#endif
