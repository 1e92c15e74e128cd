/* Workarounds for the PMIx server library. Two replace functions of the C library, and so need no call. */
#ifndef COMMRUN_QUIRKS_H
#define COMMRUN_QUIRKS_H

void quirks_quieten_libevent(void);

#endif
