/*
 * Job control for rank 0, when the standard input is commrun's controlling terminal.
 *
 * Each rank is a process group of its own, so the kernel stops rank 0 when it first reads the terminal. A small process
 * in that group, the relay, then hands it the terminal if the job is in the foreground, and otherwise stops the job as
 * any other would stop. From then on the keyboard's signals go to that group, and the relay passes them to commrun's.
 * commrun reads nothing itself, so a job that wants no input takes none from the shell or from a pager.
 */
#ifndef COMMRUN_TERMINAL_H
#define COMMRUN_TERMINAL_H

#include <stdbool.h>
#include <sys/types.h>

/* Forks the relay. Call it before opening any descriptor or starting any thread. */
void terminal_open(void);
/* Lets that group have the terminal when it asks. */
void terminal_share(pid_t group);
/* Whether a signal from `sender` is one that the group has had too. */
bool terminal_relayed(pid_t sender);
/* Takes the terminal back. SIGTTOU must be blocked. */
void terminal_close(void);

#endif
