/* Lines built piece by piece in a fixed buffer. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/util.h"

/* Adds to the string in `text`, as far as it fits. */
void text_append(char *text, size_t capacity, const char *format, ...) PRINTF(3, 4);

#endif
