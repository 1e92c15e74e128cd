/* A job as text: a census, the causes of a hang, the lanes' rates and a table of the ranks. */
#ifndef TOP_VIEW_H
#define TOP_VIEW_H

#include <stdio.h>

#include "ask.h"

/* Rates are those since `before`. A `screen` has the ranks that matter most first, since it will be cut. False when out
 * of memory. */
bool view_write(FILE *out, const sample_t *now, const sample_t *before, bool screen);
/* Clears the terminal, and draws as much of the text as fits. */
void view_draw(const char *text);

#endif
