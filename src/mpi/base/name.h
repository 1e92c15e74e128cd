/* The names of communicators, datatypes and windows. */
#ifndef MPI_BASE_NAME_H
#define MPI_BASE_NAME_H

#include <stdio.h>
#include <string.h>

#include "mpi/base/object.h"

/* Cuts a long one, and drops spaces at its end. */
static inline void name_set(char name[MPI_MAX_OBJECT_NAME], const char *given)
{
    size_t length = strnlen(given, MPI_MAX_OBJECT_NAME - 1);

    while (length && given[length - 1] == ' ')
        length--;
    layer_lock();
    memcpy(name, given, length);
    name[length] = '\0';
    layer_unlock();
}

/* `copy` has room for any name. Returns the length. */
static inline int name_get(const char *name, char *copy)
{
    layer_lock();
    const int length = snprintf(copy, MPI_MAX_OBJECT_NAME, "%s", name);
    layer_unlock();
    return length;
}

typedef struct {
    char text[MPI_MAX_OBJECT_NAME];
} label_t;

/* What an error calls an object: its name, if it has one. Not under the layer's lock. */
static inline label_t name_or(const char *name, const char *otherwise)
{
    label_t label;

    if (!name_get(name, label.text))
        snprintf(label.text, sizeof label.text, "%s", otherwise);
    return label;
}

#endif
