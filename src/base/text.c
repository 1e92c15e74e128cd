#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static bool same_letter(char a, char b)
{
    const int lower = a | 0x20;

    return a == b || (lower == (b | 0x20) && lower >= 'a' && lower <= 'z');
}

bool text_take(text_t *text, const char *prefix)
{
    size_t count = 0;

    for (; prefix[count]; count++)
        if (count == text->length || !same_letter(text->at[count], prefix[count]))
            return false;
    *text = text_after(*text, count);
    return true;
}

static bool take_suffix(text_t *text, const char *suffix)
{
    const size_t count = strlen(suffix);

    if (text->length < count || memcmp(text->at + text->length - count, suffix, count) != 0)
        return false;
    text->length -= count;
    return true;
}

bool text_is(text_t text, const char *word)
{
    return text_take(&text, word) && text.length == 0;
}

size_t text_distance(text_t text, const char *word)
{
    size_t row[64];
    const size_t count = strnlen(word, COUNT_OF(row) - 1);

    for (size_t j = 0; j <= count; j++)
        row[j] = j;
    for (size_t i = 0; i < text.length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < count; j++) {
            const size_t replace = diagonal + !same_letter(text.at[i], word[j]);
            const size_t insert = MIN(row[j], row[j + 1]) + 1;
            diagonal = row[j + 1];
            row[j + 1] = MIN(replace, insert);
        }
    }
    return row[count];
}

text_t text_trim(text_t text)
{
    /* The last is a byte-order mark, which also turns up in the middle when files are concatenated. */
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\xc2\xa0", "\xef\xbb\xbf"};

    for (size_t i = 0; i < COUNT_OF(blanks);)
        i = text_take(&text, blanks[i]) || take_suffix(&text, blanks[i]) ? 0 : i + 1;
    return text;
}

text_t text_unquote(text_t text)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\xe2\x80\x9c", "\xe2\x80\x9d"}, {"\xe2\x80\x98", "\xe2\x80\x99"}};

    text = text_trim(text);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        text_t inside = text;
        if (text_take(&inside, pairs[i][0]) && take_suffix(&inside, pairs[i][1]))
            return text_trim(inside);
    }
    return text;
}

bool text_split(text_t *text, char separator, text_t *head)
{
    const char *found = memchr(text->at, separator, text->length);

    *head = (text_t){text->at, found ? (size_t)(found - text->at) : text->length};
    *text = text_after(*text, head->length + (found != NULL));
    return found != NULL;
}

void text_append(char *buffer, size_t size, const char *format, ...)
{
    const size_t used = strlen(buffer);
    va_list args;

    va_start(args, format);
    vsnprintf(buffer + used, size - used, format, args);
    va_end(args);
}

/* The length of the UTF-8 sequence at `at`, or 0 if it is malformed or a control character. */
static size_t printable_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};

    if (at[0] < 0xc0 || at[0] >= 0xf8)
        return at[0] >= ' ' && at[0] < 0x7f;
    const size_t length = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    uint32_t code = at[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    /* Line separators, and the marks that reverse the text after them. */
    const bool layout = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code >= least[length] && code <= 0x10ffff && !surrogate && !layout ? length : 0;
}

void text_copy_printable(char *buffer, size_t size, const char *string)
{
    size_t used = 0;

    while (string[used]) {
        const size_t length = printable_length((const unsigned char *)string + used);

        if (used + MAX(length, 1) >= size)
            break;
        memcpy(buffer + used, length ? string + used : "?", MAX(length, 1));
        used += MAX(length, 1);
    }
    buffer[used] = '\0';
}
