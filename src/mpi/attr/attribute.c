/* The layer's lock guards the lists. A callback runs without it and may change any list, so nothing in one is held
 * across a callback. */
#include "mpi/attr/attribute.h"
#include "mpi/env/runtime.h"

#include <stdlib.h>
#include <string.h>

#include "mpi/base/argument.h"
#include "mpi/comm/communicator.h"

/* It lasts until the program has freed it and no attribute has it. */
struct keyval {
    object_t object;
    kind_t serves;
    _Atomic bool freed;
    attribute_function_t *copy, *remove, *copy_proxy, *remove_proxy;
    const attribute_language_t *language;
    void *state;
};

typedef struct attribute {
    struct attribute *older;
    keyval_t *keyval;
    attribute_form_t form;
    void *value; /* or an integer, which the processor stores with its low bytes first */
} attribute_t;

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the address of a value is also that of its low half");

/* NOLINTBEGIN(performance-no-int-to-ptr): a handle is a pointer on some ABIs */
static int copy_in_c(const attribute_call_t *call, void **copy, int *flag)
{
    if (call->function == (attribute_function_t *)MPI_COMM_DUP_FN) {
        *copy = call->value;
        *flag = 1;
        return MPI_SUCCESS;
    }
    return ((MPI_Comm_copy_attr_function *)call->function)(
        (MPI_Comm)(uintptr_t)call->object, call->keyval, call->state,
        call->form == ATTRIBUTE_POINTER ? call->value : (void *)&call->value, copy, flag);
}

static int remove_in_c(const attribute_call_t *call)
{
    return ((MPI_Comm_delete_attr_function *)call->function)(
        (MPI_Comm)(uintptr_t)call->object, call->keyval,
        call->form == ATTRIBUTE_POINTER ? call->value : (void *)&call->value, call->state);
}
/* NOLINTEND(performance-no-int-to-ptr) */

static const attribute_language_t c_language = {copy_in_c, remove_in_c};

bool attribute_predefined(int keyval, const int **value)
{
    static const int tag_max = COMMUNICATOR_TAG_MAX, no_host = MPI_PROC_NULL, all = MPI_ANY_SOURCE, no = 0;
    static const struct {
        int keyval;
        const int *value;
    } table[] = {{MPI_TAG_UB, &tag_max},
                 {MPI_HOST, &no_host},
                 {MPI_IO, &all},
                 {MPI_WTIME_IS_GLOBAL, &no},
                 {MPI_LASTUSEDCODE, &error_last_used},
                 {MPI_UNIVERSE_SIZE, NULL},
                 {MPI_APPNUM, NULL}};

    for (size_t i = 0; i < COUNT_OF(table); i++) {
        if (table[i].keyval == keyval) {
            *value = table[i].value ? table[i].value : runtime_job_attribute(keyval);
            return true;
        }
    }
    return false;
}

/* ---- Keyvals ---- */

static void destroy_keyval(object_t *object)
{
    free(object);
}

int keyval_create(kind_t serves, attribute_function_t *copy, attribute_function_t *remove, void *state, int *keyval)
{
    keyval_t *made = object_create(KIND_KEYVAL, sizeof *made, destroy_keyval);

    if (!made)
        return error_no_memory();
    made->serves = serves;
    made->copy = copy;
    made->remove = remove;
    made->language = &c_language;
    made->state = state;
    *keyval = (int)made->object.handle;
    return MPI_SUCCESS;
}

/* NULL, with the error in `code`, unless the program made it for that kind of object. */
static keyval_t *find_keyval(kind_t serves, int number, int *code)
{
    keyval_t *keyval = object_find(KIND_KEYVAL, (handle_t)number);
    const int *value;

    *code = MPI_SUCCESS;
    if (keyval && keyval->serves == serves)
        return keyval;
    if (keyval)
        *code = error_make(MPI_ERR_KEYVAL, "keyval was made for another kind of object");
    else if (attribute_predefined(number, &value))
        *code = error_make(MPI_ERR_KEYVAL, "keyval is predefined, and can only be read from a communicator");
    else
        *code = error_bad_handle(KIND_KEYVAL, (handle_t)number, "keyval");
    return NULL;
}

int keyval_free(kind_t serves, int *keyval)
{
    int code;
    keyval_t *found = find_keyval(serves, *keyval, &code);

    if (!found)
        return code;
    /* Programs free one in its delete callback, which runs once for each attribute. */
    if (!atomic_exchange(&found->freed, true))
        object_release(found);
    *keyval = MPI_KEYVAL_INVALID;
    return MPI_SUCCESS;
}

void keyval_set_language(int keyval, const attribute_language_t *language, attribute_function_t *copy_proxy,
                         attribute_function_t *remove_proxy)
{
    keyval_t *found = object_find(KIND_KEYVAL, (handle_t)keyval);

    if (!found)
        return;
    found->language = language;
    found->copy_proxy = copy_proxy;
    found->remove_proxy = remove_proxy;
}

/* ---- Attributes ---- */

static attribute_t *find(const attributes_t *attributes, const keyval_t *keyval)
{
    attribute_t *attribute = attributes->newest;

    while (attribute && attribute->keyval != keyval)
        attribute = attribute->older;
    return attribute;
}

static void destroy_attribute(attribute_t *attribute)
{
    object_release(attribute->keyval);
    free(attribute);
}

static attribute_call_t prepare_call(const object_t *owner, const attribute_t *attribute, bool copying)
{
    const keyval_t *keyval = attribute->keyval;

    return (attribute_call_t){.function = copying ? keyval->copy : keyval->remove,
                              .object = owner->handle,
                              .keyval = (int)keyval->object.handle,
                              .state = keyval->state,
                              .value = attribute->value,
                              .form = attribute->form,
                              .proxy = copying ? keyval->copy_proxy : keyval->remove_proxy};
}

/* Runs the delete callback if there is such an attribute, which stays. The caller holds `keyval`. */
static int announce_removal(const object_t *owner, const attributes_t *attributes, const keyval_t *keyval)
{
    attribute_call_t call = {0};

    layer_lock();
    const attribute_t *attribute = find(attributes, keyval);
    if (attribute)
        call = prepare_call(owner, attribute, false);
    layer_unlock();
    return call.function ? keyval->language->remove(&call) : MPI_SUCCESS;
}

/* Takes out the attribute of that keyval, and puts in `fresh` unless that is NULL. Releases `keyval`. */
static int replace(const object_t *owner, attributes_t *attributes, keyval_t *keyval, attribute_t *fresh)
{
    const int code = announce_removal(owner, attributes, keyval);
    attribute_t *unused = fresh;

    if (code == MPI_SUCCESS) {
        layer_lock();
        attribute_t **link = &attributes->newest;
        while (*link && (*link)->keyval != keyval)
            link = &(*link)->older;
        unused = *link;
        if (unused)
            *link = unused->older;
        if (fresh) {
            fresh->older = attributes->newest;
            attributes->newest = fresh;
        }
        layer_unlock();
    }
    if (unused)
        destroy_attribute(unused);
    object_release(keyval);
    return code;
}

int attribute_set(const object_t *owner, attributes_t *attributes, int keyval, void *value, attribute_form_t form)
{
    int code;
    keyval_t *found = find_keyval(owner->kind, keyval, &code);

    if (!found)
        return code;
    attribute_t *fresh = malloc(sizeof *fresh);
    if (!fresh)
        return error_no_memory();
    *fresh = (attribute_t){.keyval = object_hold(found), .form = form, .value = value};
    return replace(owner, attributes, object_hold(found), fresh);
}

int attribute_delete(const object_t *owner, attributes_t *attributes, int keyval)
{
    int code;
    keyval_t *found = find_keyval(owner->kind, keyval, &code);

    return found ? replace(owner, attributes, object_hold(found), NULL) : code;
}

int attribute_get(const object_t *owner, const attributes_t *attributes, int keyval, void *value, int *flag,
                  attribute_form_t form)
{
    int code = argument_pointer(value != NULL, "attribute_val");
    const int *predefined;
    intptr_t result = 0;

    if (!value)
        return code;
    if (owner->kind == KIND_COMM && attribute_predefined(keyval, &predefined)) {
        *flag = predefined != NULL;
        if (predefined)
            result = form == ATTRIBUTE_POINTER ? (intptr_t)predefined : *predefined;
    } else {
        const keyval_t *found = find_keyval(owner->kind, keyval, &code);
        if (!found)
            return code;
        layer_lock();
        const attribute_t *attribute = find(attributes, found);
        *flag = attribute != NULL;
        if (attribute)
            result = form == ATTRIBUTE_POINTER && attribute->form != form ? (intptr_t)&attribute->value
                                                                          : (intptr_t)attribute->value;
        layer_unlock();
    }
    if (*flag)
        memcpy(value, &result, sizeof result);
    return MPI_SUCCESS;
}

/* Lists those that have a copy callback, oldest first. */
static int snapshot(const attributes_t *attributes, attributes_t *reversed)
{
    int code = MPI_SUCCESS;

    layer_lock();
    for (const attribute_t *attribute = attributes->newest; attribute; attribute = attribute->older) {
        if (!attribute->keyval->copy)
            continue;
        attribute_t *twin = malloc(sizeof *twin);
        if (!twin) {
            code = error_no_memory();
            break;
        }
        *twin = (attribute_t){reversed->newest, object_hold(attribute->keyval), attribute->form, attribute->value};
        reversed->newest = twin;
    }
    layer_unlock();
    return code;
}

int attributes_copy(const object_t *owner, const attributes_t *attributes, attributes_t *copies)
{
    attributes_t left = {0};
    int code = snapshot(attributes, &left);

    while (left.newest) {
        attribute_t *attribute = left.newest;
        const attribute_call_t call = prepare_call(owner, attribute, true);
        int flag = 0;

        left.newest = attribute->older;
        if (code == MPI_SUCCESS)
            code = attribute->keyval->language->copy(&call, &attribute->value, &flag);
        if (code != MPI_SUCCESS || !flag) {
            destroy_attribute(attribute);
            continue;
        }
        /* A C function that passes on the pointer which it was given means the integer behind it. */
        if (attribute->value == &call.value)
            attribute->value = call.value;
        else if (attribute->keyval->language == &c_language && call.function != (attribute_function_t *)MPI_COMM_DUP_FN)
            attribute->form = ATTRIBUTE_POINTER;
        attribute->older = copies->newest;
        copies->newest = attribute;
    }
    return code;
}

int attributes_clear(const object_t *owner, attributes_t *attributes)
{
    for (;;) {
        layer_lock();
        keyval_t *keyval = attributes->newest ? object_hold(attributes->newest->keyval) : NULL;
        layer_unlock();
        const int code = keyval ? replace(owner, attributes, keyval, NULL) : MPI_SUCCESS;
        if (!keyval || code != MPI_SUCCESS)
            return code;
    }
}

void attributes_discard(attributes_t *attributes)
{
    while (attributes->newest) {
        attribute_t *attribute = attributes->newest;

        attributes->newest = attribute->older;
        destroy_attribute(attribute);
    }
}
