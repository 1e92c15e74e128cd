/* Attributes and their keyvals, for communicators, datatypes and windows alike. */
#ifndef MPI_ATTR_ATTRIBUTE_H
#define MPI_ATTR_ATTRIBUTE_H

#include "mpi/base/call.h"

/* Those of one object. Zeroed, there are none. */
typedef struct {
    struct attribute *newest;
} attributes_t;

/* What a value is in the language that sets or gets it. C reads one of Fortran's integers through a pointer. */
typedef enum {
    ATTRIBUTE_POINTER,
    ATTRIBUTE_ADDRESS, /* an integer of MPI_ADDRESS_KIND */
    ATTRIBUTE_INTEGER
} attribute_form_t;

/* Any of the program's callbacks: they differ only in the type of their handle, or in their language. */
typedef void attribute_function_t(void);

/* A callback, and all that it is called with. */
typedef struct {
    attribute_function_t *function;
    handle_t object;
    int keyval;
    void *state, *value;
    attribute_form_t form;
    attribute_function_t *proxy; /* see keyval_set_language */
} attribute_call_t;

/* How to call the callbacks of a keyval that was made in some language. */
typedef struct {
    int (*copy)(const attribute_call_t *call, void **copy, int *flag);
    int (*remove)(const attribute_call_t *call);
} attribute_language_t;

int keyval_create(kind_t serves, attribute_function_t *copy, attribute_function_t *remove, void *state, int *keyval);
int keyval_free(kind_t serves, int *keyval);
/* Instead of C, for a keyval that has not been used yet. The proxies are the language's own business. */
void keyval_set_language(int keyval, const attribute_language_t *language, attribute_function_t *copy_proxy,
                         attribute_function_t *remove_proxy);

/* In all of these, `attributes` are those of `owner`, and a callback's error is returned as it is. */
int attribute_set(const object_t *owner, attributes_t *attributes, int keyval, void *value, attribute_form_t form);
/* `value` has room for a pointer, whatever the form. */
int attribute_get(const object_t *owner, const attributes_t *attributes, int keyval, void *value, int *flag,
                  attribute_form_t form);
int attribute_delete(const object_t *owner, attributes_t *attributes, int keyval);
/* For a duplicate, which has none yet. After an error it has those that were copied before. */
int attributes_copy(const object_t *owner, const attributes_t *attributes, attributes_t *copies);
/* Deletes them, newest first, and stops at an error. */
int attributes_clear(const object_t *owner, attributes_t *attributes);
/* Frees those that are left, with no callbacks. */
void attributes_discard(attributes_t *attributes);

/* The value of one of the standard's own attributes of communicators, or NULL if it has none here. False if `keyval` is
 * not theirs. */
bool attribute_predefined(int keyval, const int **value);

#endif
