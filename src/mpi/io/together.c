/* A collective access. For each pass the ranks compare what they will touch, make the pass in two phases or each by
 * itself, and agree on how it went. A step waits for one of libcomm's requests, so the nonblocking form never does. */
#include <sched.h>

#include "mpi/io/agreement.h"
#include "mpi/io/two_phase.h"
#include "mpi/request/background.h"

/* Runs of these mean lengths are moved as quickly where they lie. Between hosts, they also contend for the file
 * system's locks on stripes. */
enum {
    LONG_READ_ON_HOST = 8 * KIB,
    LONG_WRITE_ON_HOST = 64 * KIB,
    LONG_RUN_ACROSS_HOSTS = MIB,
    SHORT_RANGE = 64 * KIB /* reading so much from the page cache takes no longer than a round */
};

/* What a rank tells the others of its pass. */
typedef struct survey {
    range_t range;
    uint64_t bytes, runs;
    uint32_t window; /* this and the next two are its hints */
    int32_t aggregators;
    uint32_t buffering;
    uint16_t failed, unordered;
} survey_t;

typedef struct {
    access_t access;
    pass_t pass;
    hints_t hints; /* as they were at the call */
    enum {
        STAGE_READY,
        STAGE_SURVEY,
        STAGE_TWO_PHASE,
        STAGE_AGREEMENT,
        STAGE_REPORT,
        STAGE_OVER
    } stage; /* the one that is waited for */
    int code;
    comm_request_t *request;
    agreement_t agreement;
    uint64_t turn; /* of a nonblocking one */
} together_t;

static comm_status_t begin_agreement(together_t *together)
{
    const access_t *access = &together->access;

    together->stage = STAGE_AGREEMENT;
    return agreement_begin(&together->agreement, access->file, together->code, access->moved < access->length,
                           &together->request);
}

static comm_status_t end_pass(together_t *together, size_t moved, int code)
{
    together->code = access_end_pass(&together->access, &together->pass, moved, code);
    return begin_agreement(together);
}

/* In atomic mode each rank's access holds its own lock, from the first byte to the last. */
static comm_status_t begin_pass(together_t *together)
{
    const pass_t *pass = &together->pass;
    const file_t *file = together->access.file;
    survey_t *own = &file->surveys[file->rank];

    if (file->atomic || file->size == 1) {
        if (together->code == MPI_SUCCESS)
            together->code = access_run_alone(&together->access);
        return begin_agreement(together);
    }
    const int code = access_begin_pass(&together->access, &together->pass);
    const size_t length = pass->data.length;
    together->code = together->code == MPI_SUCCESS ? code : together->code;
    *own = (survey_t){.bytes = length,
                      .window = together->hints.window,
                      .aggregators = together->hints.aggregators,
                      .buffering = together->hints.buffering[pass->writing],
                      .failed = together->code != MPI_SUCCESS,
                      .unordered = !view_is_ordered(&file->view, pass->position, length)};
    if (length && !own->unordered) {
        own->range = view_range(&file->view, pass->position, length);
        own->runs = (size_t)(own->range.end - own->range.start) == length ? 1 : length / file->view.block + 1;
    }
    together->stage = STAGE_SURVEY;
    return comm_iallgather(file->group, own, file->surveys, sizeof *own, &together->request);
}

static int compare_starts(const void *left, const void *right)
{
    const MPI_Offset a = ((const survey_t *)left)->range.start, b = ((const survey_t *)right)->range.start;

    return (a > b) - (a < b);
}

typedef struct {
    survey_t all;     /* with rank 0's hints */
    double spanned;   /* the lengths of the ranks' ranges together */
    bool interleaved; /* one rank has holes, and another's range reaches into its */
} summary_t;

static summary_t sum_up(survey_t *surveys, size_t count)
{
    summary_t sum = {
        .all = {.window = surveys->window, .aggregators = surveys->aggregators, .buffering = surveys->buffering}};
    survey_t *all = &sum.all;
    MPI_Offset end_with_holes = 0;

    qsort(surveys, count, sizeof *surveys, compare_starts);
    for (const survey_t *one = surveys; one < surveys + count; one++) {
        all->failed |= one->failed;
        all->unordered |= one->unordered;
        if (!one->runs)
            continue;
        sum.spanned += (double)(one->range.end - one->range.start);
        sum.interleaved |= one->range.start < (one->runs > 1 ? all->range.end : end_with_holes);
        end_with_holes = MAX(end_with_holes, one->runs > 1 ? one->range.end : 0);
        all->range = (range_t){all->runs ? all->range.start : one->range.start, MAX(all->range.end, one->range.end)};
        all->bytes += one->bytes;
        all->runs += one->runs;
    }
    return sum;
}

/* Ranks of one host share its page cache, so each may as well read its whole range if that adds little. */
static bool needs_two_phases(const summary_t *sum, const file_t *file, bool writing)
{
    const survey_t *all = &sum->all;

    if (!all->runs || all->unordered || all->buffering == BUFFERING_NEVER)
        return false;
    if (all->buffering == BUFFERING_ALWAYS || !sum->interleaved)
        return all->buffering == BUFFERING_ALWAYS;
    const uint64_t run = all->bytes / all->runs;
    if (file->aggregators.hosts > 1)
        return run < LONG_RUN_ACROSS_HOSTS;
    if (writing)
        return run < LONG_WRITE_ON_HOST;
    return run < LONG_READ_ON_HOST && sum->spanned > 2.0 * (double)all->bytes + (double)file->size * SHORT_RANGE;
}

static comm_status_t step_two_phase(together_t *together)
{
    two_phase_t *state = together->access.file->two_phase;
    const comm_status_t status = two_phase_step(state, &together->request);
    size_t moved;

    together->stage = STAGE_TWO_PHASE;
    if (status != COMM_OK || together->request)
        return status;
    const int code = two_phase_end(state, &moved);
    return end_pass(together, moved, code);
}

static comm_status_t make_pass(together_t *together)
{
    const file_t *file = together->access.file;
    const summary_t sum = sum_up(file->surveys, (size_t)file->size);
    size_t moved;

    if (sum.all.failed)
        return end_pass(together, 0, together->code);
    if (needs_two_phases(&sum, file, together->pass.writing)) {
        two_phase_begin(file->two_phase, &together->pass, sum.all.range.start, sum.all.window, sum.all.aggregators);
        return step_two_phase(together);
    }
    const int code = pass_run_alone(&together->pass, &moved);
    return end_pass(together, moved, code);
}

static comm_status_t step(together_t *together)
{
    const file_t *file = together->access.file;

    switch (together->stage) {
    case STAGE_READY:
        return begin_pass(together);
    case STAGE_SURVEY:
        return make_pass(together);
    case STAGE_TWO_PHASE:
        return step_two_phase(together);
    case STAGE_AGREEMENT:
        together->stage = STAGE_REPORT;
        return agreement_spread(&together->agreement, file, &together->request);
    default:
        together->code = agreement_result(&together->agreement, file);
        together->stage =
            together->code == MPI_SUCCESS && together->agreement.greatest.value ? STAGE_READY : STAGE_OVER;
        return COMM_OK;
    }
}

/* Returns whether the access is over. If one of libcomm's collectives fails, so do all later ones on the file. */
static bool run(together_t *together, bool waiting)
{
    while (together->stage != STAGE_OVER) {
        if (!waiting && together->request && comm_request_peek(together->request, NULL) == COMM_PENDING)
            return false;
        comm_status_t status = together->request ? comm_wait(&together->request, NULL) : COMM_OK;
        if (status == COMM_OK)
            status = step(together);
        if (status != COMM_OK) {
            together->code = error_of_status(status);
            if (together->stage == STAGE_TWO_PHASE)
                (void)two_phase_end(together->access.file->two_phase, &(size_t){0});
            together->stage = STAGE_OVER;
        }
    }
    access_clear(&together->access);
    return true;
}

int file_reserve(file_t *file)
{
    file->surveys = malloc((size_t)file->size * sizeof *file->surveys);
    file->two_phase = two_phase_create(file);
    return file->surveys && file->two_phase ? MPI_SUCCESS : error_no_memory();
}

int access_run_together(access_t *access, int code)
{
    together_t together = {.access = *access, .hints = access->file->hints, .code = code};

    file_drain(access->file);
    run(&together, true);
    *access = together.access;
    return together.code;
}

/* ---- The nonblocking form ---- */

/* The access watches its requests itself, since it has to pass on the turn even if one fails. */
static int advance(request_t *request)
{
    together_t *together = request->state;
    file_t *file = together->access.file;

    if (file->served != together->turn || !run(together, false))
        return REQUEST_LATER;
    file->served++;
    return MPI_SUCCESS;
}

static int take_turn(request_t *request)
{
    together_t *together = request->state;

    together->turn = together->access.file->queued++;
    return MPI_SUCCESS;
}

static int query(request_t *request, MPI_Status *status)
{
    const together_t *together = request->state;

    return access_report(&together->access, together->code, status);
}

int access_start_together(const access_t *access, int code, form_t form)
{
    static const request_class_t class = {.name = "a collective access to a file",
                                          .start = take_turn,
                                          .advance = advance,
                                          .cancel = access_cancel,
                                          .query = query};
    request_t *request = request_create(&class, NULL, 0, sizeof(together_t));

    if (!request) { /* the others must not be left waiting */
        access_t refused = *access;
        refused.length = 0;
        return access_run_together(&refused, error_no_memory());
    }
    request_keep(request, access->file);
    request_keep(request, access->type);
    *(together_t *)request->state = (together_t){.access = *access, .hints = access->file->hints, .code = code};
    const int submitted = request_submit(request, form, NULL);
    if (submitted != MPI_SUCCESS || code == MPI_SUCCESS)
        return submitted;
    /* The program gets its error now, and the other ranks from a request that it never sees. */
    background_abandon(request);
    return code;
}

void file_drain(file_t *file)
{
    while (file->served != file->queued) {
        comm_progress(layer_context);
        requests_advance();
        sched_yield();
    }
}
