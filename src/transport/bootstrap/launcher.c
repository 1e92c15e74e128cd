#include "transport/bootstrap/launcher.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"

/* Its value is the version, and then "IDENTITY:PID," for each claim. */
#define CLAIMS "LIBCOMM_CLAIMS"
#define CLAIMS_VERSION "v1,"

enum {
    CLAIMS_MAX = 2048
};

typedef struct {
    launcher_kind_t kind;
    const char *variable;
    const char *companion; /* tells one launch from another, together with `variable` */
    const char *only_with; /* may be NULL */
} sign_t;

/* The first that is found counts. MPICH's mpiexec, known by MPI_LOCALRANKID, comes before PMIx: it may start its
 * proxies through srun, and then passes their PMIx variables on to the ranks. */
static const sign_t signs[] = {
    {LAUNCHER_PMI_FD, "PMI_FD", "PMI_RANK", "MPI_LOCALRANKID"},
    {LAUNCHER_PMI_PORT, "PMI_PORT", "PMI_ID", "MPI_LOCALRANKID"},
    {LAUNCHER_PMIX, "PMIX_NAMESPACE", "PMIX_RANK", NULL},
    {LAUNCHER_PMI_FD, "PMI_FD", "PMI_RANK", NULL},
    {LAUNCHER_PMI_PORT, "PMI_PORT", "PMI_ID", NULL},
    {LAUNCHER_OTHER_SIZE, "PMI_SIZE", "PMI_RANK", NULL},
    {LAUNCHER_OTHER_SIZE, "SLURM_STEP_NUM_TASKS", "SLURM_STEP_ID", NULL},
    /* This is left where somebody has unset PMIX_NAMESPACE in order to run alone. */
    {LAUNCHER_OTHER_RANK, "PMIX_RANK", "PMIX_SERVER_URI2", NULL},
    {LAUNCHER_OTHER_SIZE, "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", NULL},
    {LAUNCHER_OTHER_SIZE, "MV2_COMM_WORLD_SIZE", "MV2_COMM_WORLD_RANK", NULL},
    {LAUNCHER_OTHER_SIZE, "FLUX_JOB_SIZE", "FLUX_JOB_ID", "FLUX_TASK_RANK"},
    {LAUNCHER_OTHER_SIZE, "JSM_NAMESPACE_SIZE", "JSM_NAMESPACE_RANK", NULL},
    {LAUNCHER_OTHER_RANK, "PALS_RANKID", "PALS_APID", NULL},
    {LAUNCHER_OTHER_RANK, "ALPS_APP_PE", "ALPS_APP_ID", NULL},
    {LAUNCHER_OTHER_RANK, "TORCHELASTIC_RUN_ID", "RANK", NULL},
};

int launcher_number(const char *variable)
{
    const char *text = getenv(variable);
    char *end;
    const long number = text ? strtol(text, &end, 10) : -1;

    return number >= 0 && number <= INT32_MAX && end != text && *end == '\0' ? (int)number : -1;
}

static const char *read_claims(void)
{
    const char *claims = getenv(CLAIMS);

    return claims && strncmp(claims, CLAIMS_VERSION, strlen(CLAIMS_VERSION)) == 0 ? claims : NULL;
}

/* 0 if nobody has claimed it. */
static pid_t claimant_of(const char *claims, uint64_t identity)
{
    char entry[32];

    snprintf(entry, sizeof entry, ",%" PRIx64 ":", identity);
    const char *found = claims ? strstr(claims, entry) : NULL;
    return found ? (pid_t)strtol(found + strlen(entry), NULL, 10) : 0;
}

static bool is_claimant(const char *claims, pid_t pid)
{
    char entry[32];

    snprintf(entry, sizeof entry, ":%d,", pid);
    return strstr(claims, entry) != NULL;
}

/* A rank's child has the number in PMI_FD but not the descriptor, so a socket there may be any of the program's.
 * A launcher's is one of a pair, made by a process that is neither this one nor a rank. */
static bool is_from_launcher(int fd, const char *claims)
{
    struct sockaddr_un address;
    struct ucred maker;
    socklen_t address_length = sizeof address, maker_length = sizeof maker;

    return getpeername(fd, (struct sockaddr *)&address, &address_length) == 0 &&
           address_length == sizeof address.sun_family &&
           getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &maker, &maker_length) == 0 && maker.pid != getpid() &&
           !is_claimant(claims, maker.pid);
}

/* With a terminator, so that one field cannot run into the next. NULL counts as empty. */
static uint64_t hash_field(uint64_t hash, const char *text)
{
    return hash_mix(hash_text(hash, text ? text : ""), 0);
}

/* 0 if the sign is not there. */
static uint64_t identity_of(const sign_t *sign, const char *claims)
{
    const char *value = getenv(sign->variable);
    struct stat socket = {0};

    if (!value || (sign->only_with && !getenv(sign->only_with)))
        return 0;
    if (sign->kind == LAUNCHER_OTHER_SIZE && strtol(value, NULL, 10) <= 1)
        return 0;
    if (sign->kind == LAUNCHER_PMI_FD) {
        const int fd = launcher_number(sign->variable);

        if (fd < 0 || fstat(fd, &socket) != 0 || !S_ISSOCK(socket.st_mode) ||
            (claims && !is_claimant(claims, getpid()) && !is_from_launcher(fd, claims)))
            return 0;
    }
    return hash_field(hash_field(hash_field(socket.st_ino, sign->variable), value), getenv(sign->companion)) | 1;
}

launcher_t launcher_find(void)
{
    const char *claims = read_claims();

    for (const sign_t *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        const uint64_t identity = identity_of(sign, claims);
        const pid_t claimant = claimant_of(claims, identity);

        if (identity && (claimant == 0 || claimant == getpid()))
            return (launcher_t){sign->kind, sign->variable, getenv(sign->variable)};
    }
    return (launcher_t){.kind = LAUNCHER_NONE};
}

/* Unlike setenv, this frees no array that another thread may be reading in getenv. */
static void replace_environment(const char *claims)
{
    static char **_Atomic kept; /* for leak checkers, once the program's own setenv has moved on */
    const size_t length = sizeof CLAIMS "=" + strlen(claims);
    char **old = environ;
    size_t count = 0, used = 1;

    while (old[count])
        count++;
    char **copy = calloc(1, (count + 2) * sizeof *copy + length);
    if (!copy)
        return;
    copy[0] = (char *)(copy + count + 2);
    snprintf(copy[0], length, CLAIMS "=%s", claims);
    for (size_t i = 0; i < count; i++)
        if (strncmp(old[i], CLAIMS "=", strlen(CLAIMS "=")) != 0)
            copy[used++] = old[i];
    atomic_store(&kept, copy);
    __atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
}

void launcher_claim(void)
{
    const char *before = read_claims();
    char claims[CLAIMS_MAX];
    bool changed = false;

    snprintf(claims, sizeof claims, "%s", before && strlen(before) < CLAIMS_MAX / 2 ? before : CLAIMS_VERSION);
    for (const sign_t *sign = signs; sign < signs + COUNT_OF(signs); sign++) {
        const uint64_t identity = identity_of(sign, before);

        if (identity && !claimant_of(claims, identity)) {
            text_append(claims, sizeof claims, "%" PRIx64 ":%d,", identity, getpid());
            changed = true;
        }
    }
    if (changed)
        replace_environment(claims);
}
