/* A preloaded library gets the calls of a program that was built for any MPI, whose handles may mean nothing to it. */
#ifndef MPI_ENV_ABI_CHECK_H
#define MPI_ENV_ABI_CHECK_H

/* An error that says what to do, if the process has loaded an MPI library of another ABI. */
int abi_check_program(void);

#endif
