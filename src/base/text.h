/* String slices for parsing what a user typed, regardless of the locale; and appending to a fixed buffer. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <string.h>

#include "base/util.h"

typedef struct {
    const char *at;
    size_t length;
} text_t;

/* The arguments of "%.*s", cut so that the rest of a message still fits its line. */
#define TEXT_SHOWN(text) (int)MIN((text).length, (size_t)100), (text).at

static inline text_t text_of(const char *string)
{
    return (text_t){string, strlen(string)};
}

static inline text_t text_after(text_t text, size_t count)
{
    return (text_t){text.at + count, text.length - count};
}

/* These three ignore letter case. */
bool text_is(text_t text, const char *word);
/* Removes `prefix` if it is there. */
bool text_take(text_t *text, const char *prefix);
/* The edit distance from `text` to `word`, which is under 64 bytes. */
size_t text_distance(text_t text, const char *word);

/* Without the spaces, tabs, line ends and no-break spaces around it. */
text_t text_trim(text_t text);
/* Trimmed, and without one pair of straight or typographic quotes. */
text_t text_unquote(text_t text);
/* Moves what precedes the first `separator` to `head`, and drops the separator. False if there is none: all is moved.
 */
bool text_split(text_t *text, char separator, text_t *head);
/* Adds to the string in `buffer` as much as fits in `size`. */
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF(3, 4);
/* Copies as many whole characters as fit in `size`, with '?' for control characters and for what is not UTF-8. */
void text_copy_printable(char *buffer, size_t size, const char *string);

#endif
