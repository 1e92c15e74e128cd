#include "mpi/io/agreement.h"

#include "calls.h"

static int failed_rank(const agreement_t *agreement, const file_t *file)
{
    return file->size - (int)agreement->greatest.failure;
}

/* The text is taken now, since those of errors do not last. */
comm_status_t agreement_begin(agreement_t *agreement, const file_t *file, int code, int64_t value,
                              comm_request_t **request)
{
    int length;

    agreement->code = code;
    agreement->greatest.failure = code == MPI_SUCCESS ? 0 : file->size - file->rank;
    agreement->greatest.value = value;
    agreement->greatest.inverse = ~value;
    if (code != MPI_SUCCESS) {
        memset(&agreement->report, 0, sizeof agreement->report);
        agreement->report.class = error_class(code);
        mpi_error_string(code, agreement->report.cause, &length);
    }
    return comm_iallreduce(file->group, &agreement->greatest, &agreement->greatest,
                           sizeof agreement->greatest / sizeof(int64_t), COMM_INT64, COMM_MAX, request);
}

comm_status_t agreement_spread(agreement_t *agreement, const file_t *file, comm_request_t **request)
{
    if (!agreement->greatest.failure)
        return COMM_OK;
    return comm_ibcast(file->group, &agreement->report, sizeof agreement->report, failed_rank(agreement, file),
                       request);
}

static const char *after_colon(const char *text)
{
    const char *colon = strstr(text, ": ");

    return colon ? colon + 2 : text;
}

/* An error's text starts with the call and the class, which the new one gets again. */
int agreement_result(const agreement_t *agreement, const file_t *file)
{
    if (!agreement->greatest.failure || agreement->code != MPI_SUCCESS)
        return agreement->code;
    return error_make(agreement->report.class, "at rank %d of the file's group, %s", failed_rank(agreement, file),
                      after_colon(after_colon(agreement->report.cause)));
}

static int wait_for(comm_status_t started, comm_request_t **request)
{
    return error_check(started == COMM_OK ? comm_wait(request, NULL) : started);
}

int agree_on(file_t *file, int code, int64_t value, const char *name)
{
    comm_request_t *request = NULL;
    agreement_t agreement;

    file_drain(file);
    code = wait_for(agreement_begin(&agreement, file, code, value, &request), &request);
    if (code == MPI_SUCCESS)
        code = wait_for(agreement_spread(&agreement, file, &request), &request);
    if (code == MPI_SUCCESS)
        code = agreement_result(&agreement, file);
    const long long least = ~agreement.greatest.inverse, greatest = agreement.greatest.value;
    if (code == MPI_SUCCESS && least != greatest)
        return error_make(MPI_ERR_NOT_SAME, "%s is %lld at one rank and %lld at another", name, least, greatest);
    return code;
}

int agree(file_t *file, int code)
{
    return agree_on(file, code, 0, "");
}
