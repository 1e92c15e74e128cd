/* Strings in JSON. Numbers are written as integers, which no locale changes. */
#ifndef PROFILE_JSON_H
#define PROFILE_JSON_H

#include <stdio.h>

/* With its quotes. `text` has been through text_copy_printable, so it is UTF-8 and has no control characters. */
static inline void json_string(FILE *out, const char *text)
{
    fputc('"', out);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\')
            fputc('\\', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

#endif
