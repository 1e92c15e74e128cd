/* What the tests of the MPI library share. They are plain MPI programs, so they also run on MPICH. */
#ifndef TESTS_MPI_CHECK_H
#define TESTS_MPI_CHECK_H

#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void check(bool holds, int code, const char *file, int line, const char *text)
{
    char cause[MPI_MAX_ERROR_STRING] = "";
    int length;

    if (holds)
        return;
    if (code != MPI_SUCCESS)
        MPI_Error_string(code, cause, &length);
    fprintf(stderr, "%s:%d: failed: %s\n  %s\n", file, line, text, cause);
    _exit(1);
}

static inline void check_code(int code, int wanted, const char *words, const char *file, int line, const char *text)
{
    char cause[MPI_MAX_ERROR_STRING];
    int class, length;

    MPI_Error_class(code, &class);
    MPI_Error_string(code, cause, &length);
    check(class == wanted && strstr(cause, words), code, file, line, text);
}

#define CHECK(condition) check(condition, MPI_SUCCESS, __FILE__, __LINE__, #condition)
#define OK(call) check_code(call, MPI_SUCCESS, "", __FILE__, __LINE__, #call)
/* The call gives that class, with a string that holds those words. */
#define REFUSED(call, class, words) check_code(call, class, words, __FILE__, __LINE__, #call)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* In MPI_COMM_WORLD. */
static int rank, size, next, previous;

typedef struct {
    const char *name;
    void (*run)(void);
    bool on_request; /* only when named */
} mpi_case_t;

/* Runs the case that the first argument names, or all the usual ones. Errors are returned. */
static inline int mpi_main(int argc, char **argv, int thread_level, const mpi_case_t *cases, size_t count)
{
    size_t ran = 0;
    int provided;

    OK(MPI_Init_thread(&argc, &argv, thread_level, &provided));
    CHECK(provided >= thread_level);
    OK(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
    OK(MPI_Comm_rank(MPI_COMM_WORLD, &rank));
    OK(MPI_Comm_size(MPI_COMM_WORLD, &size));
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    for (size_t i = 0; i < count; i++) {
        if (argc > 1 ? strcmp(argv[1], cases[i].name) != 0 : cases[i].on_request)
            continue;
        if (rank == 0)
            fprintf(stderr, "%s\n", cases[i].name);
        cases[i].run();
        ran++;
    }
    CHECK(ran > 0);
    OK(MPI_Finalize());
    return 0;
}

#endif
