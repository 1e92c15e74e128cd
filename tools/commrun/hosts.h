/* Host lists and host files, which commrun takes as long as they name only this node. */
#ifndef COMMRUN_HOSTS_H
#define COMMRUN_HOSTS_H

#include <stdbool.h>

/* Whether such a list as below names no other host. It is overwritten. */
bool hosts_are_here(char *list);

/* Both refuse any other host, and return the number of slots. The list is HOST[:SLOTS],... and is overwritten. */
int hosts_check_list(char *list);
/* A line is HOST, HOST:SLOTS or HOST slots=SLOTS. */
int hosts_check_file(const char *path);

#endif
