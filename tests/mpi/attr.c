/* Attributes, from C and as MPICH's Fortran library reaches them. */
#include <limits.h>

#include "check.h"

static char letters[] = "abcd";
static char deleted[16]; /* the values, in the order of their deletion */
static int verdict;      /* of the callbacks */

static int copy_next(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *flag)
{
    (void)comm, (void)keyval;
    *(char **)copy = (char *)value + 1;
    *flag = state != NULL;
    return verdict;
}

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *state)
{
    void *still;
    int flag;

    (void)state;
    CHECK(MPI_Comm_get_attr(comm, keyval, &still, &flag) == MPI_SUCCESS && flag && still == value);
    if (verdict == MPI_SUCCESS)
        deleted[strlen(deleted)] = *(char *)value;
    return verdict;
}

static bool have_gone(const char *values)
{
    const bool same = strcmp(deleted, values) == 0;

    memset(deleted, 0, sizeof deleted);
    return same;
}

static void callbacks(void)
{
    MPI_Comm comm, copy;
    int keyvals[3];

    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    OK(MPI_Comm_create_keyval(copy_next, note_deletion, &keyvals[0], letters));
    OK(MPI_Comm_create_keyval(copy_next, note_deletion, &keyvals[1], NULL));
    OK(MPI_Keyval_create(MPI_COMM_DUP_FN, note_deletion, &keyvals[2], NULL));
    OK(MPI_Comm_set_attr(comm, keyvals[0], &letters[3]));
    for (int i = 0; i < 3; i++)
        OK(MPI_Comm_set_attr(comm, keyvals[i], &letters[i]));
    CHECK(have_gone("d"));
    OK(MPI_Comm_dup(comm, &copy));
    OK(MPI_Comm_free(&copy));
    CHECK(have_gone("cb"));
    verdict = MPI_ERR_OTHER;
    REFUSED(MPI_Comm_dup(comm, &copy), MPI_ERR_OTHER, "");
    REFUSED(MPI_Comm_free(&comm), MPI_ERR_OTHER, "");
    verdict = MPI_SUCCESS;
    OK(MPI_Comm_delete_attr(comm, keyvals[1]));
    OK(MPI_Comm_set_attr(MPI_COMM_WORLD, keyvals[0], &letters[0]));
    OK(MPI_Comm_set_attr(MPI_COMM_SELF, keyvals[0], &letters[1]));
    for (int i = 0; i < 3; i++)
        CHECK(MPI_Comm_free_keyval(&keyvals[i]) == MPI_SUCCESS && keyvals[i] == MPI_KEYVAL_INVALID);
    OK(MPI_Comm_free(&comm));
    CHECK(have_gone("bca"));
}

static void kinds(void)
{
    MPI_Datatype copy;
    int keyval, flag, *value;

    CHECK(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &value, &flag) == MPI_SUCCESS && flag && *value == INT_MAX);
    REFUSED(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL, "predefined");
    REFUSED(MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_KEYVAL_INVALID), MPI_ERR_KEYVAL, "MPI_KEYVAL_INVALID");
    OK(MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL));
    REFUSED(MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, NULL), MPI_ERR_KEYVAL, "another kind");
    OK(MPI_Type_set_attr(MPI_INT, keyval, &flag));
    OK(MPI_Type_dup(MPI_INT, &copy));
    CHECK(MPI_Type_get_attr(copy, keyval, &value, &flag) == MPI_SUCCESS && flag && value == &flag);
    OK(MPI_Type_free(&copy));
    OK(MPI_Type_delete_attr(MPI_INT, keyval));
    CHECK(MPI_Type_get_attr(MPI_INT, keyval, &value, &flag) == MPI_SUCCESS && !flag);
    OK(MPI_Type_free_keyval(&keyval));
}

#ifndef MPI_ABI_VERSION
enum {
    AS_ADDRESS = 1,
    AS_INTEGER = 3
};

int MPII_Comm_set_attr(MPI_Comm comm, int keyval, intptr_t value, int form);
int MPII_Comm_get_attr(MPI_Comm comm, int keyval, intptr_t *value, int *flag, int form);
void MPII_Keyval_set_proxy(int keyval, void *copy_proxy, void *delete_proxy);

static intptr_t removed;

static int copy_proxy(void *function, int comm, int keyval, void *state, int form, intptr_t value, intptr_t *copy,
                      int *flag)
{
    (void)comm, (void)keyval;
    CHECK(function == copy_next && state == letters && form == AS_INTEGER);
    *copy = value + 1;
    *flag = 1;
    return MPI_SUCCESS;
}

static int delete_proxy(void *function, int comm, int keyval, int form, intptr_t value, void *state)
{
    (void)comm, (void)keyval;
    CHECK(function == note_deletion && state == letters && form == AS_INTEGER);
    removed += value;
    return MPI_SUCCESS;
}

static void fortran(void)
{
    MPI_Comm comm, copy;
    int keyval, flag, *pointer;
    intptr_t value;

    OK(MPII_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB + 1, &value, &flag, AS_ADDRESS));
    CHECK(flag && value == INT_MAX);
    OK(MPI_Comm_create_keyval(copy_next, note_deletion, &keyval, letters));
    MPII_Keyval_set_proxy(keyval, copy_proxy, delete_proxy);
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    OK(MPII_Comm_set_attr(comm, keyval, -7, AS_INTEGER));
    OK(MPI_Comm_dup(comm, &copy));
    CHECK(MPII_Comm_get_attr(copy, keyval, &value, &flag, AS_ADDRESS) == MPI_SUCCESS && flag && value == -6);
    CHECK(MPI_Comm_get_attr(copy, keyval, &pointer, &flag) == MPI_SUCCESS && flag && *pointer == -6);
    OK(MPI_Comm_free(&copy));
    OK(MPI_Comm_free(&comm));
    OK(MPI_Comm_free_keyval(&keyval));
    CHECK(removed == -13);
}
#endif

int main(int argc, char **argv)
{
    static const mpi_case_t cases[] = {
        {"kinds", kinds, false},
#ifndef MPI_ABI_VERSION
        {"fortran", fortran, false},
#endif
        {"callbacks", callbacks, false}, /* last, since it leaves attributes for MPI_Finalize */
    };

    mpi_main(argc, argv, MPI_THREAD_MULTIPLE, cases, COUNT_OF(cases));
    /* Those of MPI_COMM_SELF go first. */
    CHECK(argc > 1 || have_gone("ba"));
    return 0;
}
