/*
 * Which launcher started this process, by the variables that it has set.
 *
 * A rank's children inherit those variables, and so does the program that a wrapper script starts. The difference is
 * that a rank claims them, in one more variable, LIBCOMM_CLAIMS. Other processes pass over what is claimed, but not
 * over the new values of a launcher that the rank has started in turn.
 */
#ifndef TRANSPORT_BOOTSTRAP_LAUNCHER_H
#define TRANSPORT_BOOTSTRAP_LAUNCHER_H

/* In a spawned rank it holds the address at which the parents accept. */
#define PARENT_VARIABLE "LIBCOMM_PARENT"

typedef enum {
    LAUNCHER_NONE,
    LAUNCHER_PMIX,
    LAUNCHER_PMI_FD,
    LAUNCHER_PMI_PORT,
    LAUNCHER_OTHER_SIZE, /* it serves neither protocol, and its variable counts several processes */
    LAUNCHER_OTHER_RANK  /* likewise, but its variable does not tell whether there are several */
} launcher_kind_t;

typedef struct {
    launcher_kind_t kind;
    const char *variable, *value; /* what shows it; NULL for LAUNCHER_NONE */
} launcher_t;

launcher_t launcher_find(void);
/* Claims the variables of every launcher that are not claimed yet. Without any, it leaves the environment alone. So it
 * does without memory, since failing here would leave the other ranks waiting. */
void launcher_claim(void);
/* The variable's value if that is a number from 0 to INT_MAX, and otherwise -1. */
int launcher_number(const char *variable);

#endif
