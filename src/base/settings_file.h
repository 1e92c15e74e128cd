/* The syntax of a settings file: lines of NAME = value. What the names and values mean is not known here. */
#ifndef BASE_SETTINGS_FILE_H
#define BASE_SETTINGS_FILE_H

#include <comm/status.h>

#include "base/text.h"

typedef struct {
    text_t rest;
    size_t line; /* of the latest entry or error, from 1; start it at 0 */
    text_t name, value;
} settings_reader_t;

/* Reads one byte more than LIMIT_SETTINGS_FILE at most, so that excess shows. The caller frees `bytes`. */
comm_status_t settings_file_load(const char *path, char **bytes, size_t *length);
/* COMM_PENDING with the next entry, COMM_OK at the end, or an error whose line gives only the cause. */
comm_status_t settings_file_next(settings_reader_t *reader);

#endif
