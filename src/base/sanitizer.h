/*
 * A program may be built with a sanitizer though the library is not. The sanitizer then sees the library's calls into
 * libc, but none of its loads, stores or atomics.
 */
#ifndef BASE_SANITIZER_H
#define BASE_SANITIZER_H

#include <stdbool.h>

/* Whether ThreadSanitizer is in the process. */
bool sanitizer_checks_threads(void);

/* Between these two, the calling thread and those that it starts are excused from LeakSanitizer's checks, for good.
 * They are for another library's threads, which take `name`. Only one thread at a time may be between them. */
void sanitizer_excuse_begin(const char *name);
void sanitizer_excuse_end(void);

#endif
