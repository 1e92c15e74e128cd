/* What a window carries: its group, name, hints and attributes, and the addresses of its memory. */
#include <stdlib.h>
#include <string.h>

#include "calls.h"
#include "mpi/base/argument.h"
#include "mpi/base/name.h"
#include "mpi/group/group.h"
#include "mpi/info/info.h"
#include "mpi/rma/window.h"

#define ALIGNMENT_MAX (1024 * MIB)

/* With their defaults. The first few are promises of the program's, which are kept and reported but change nothing. */
static const info_pair_t hints[] = {
    {"no_locks", "false"},
    {"accumulate_ordering", "rar,raw,war,waw"},
    {"accumulate_ops", "same_op_no_op"},
    {"mpi_accumulate_granularity", "0"},
    {"same_size", "false"},
    {"same_disp_unit", "false"},
    {"alloc_shared_noncontig", "false"},
    {"comm_nic_atomics", "false"},
    {"mpi_minimum_memory_alignment", NULL},
    {"mpi_memory_alloc_kinds", "mpi,system"},
};

enum {
    HINTS_PROMISED = 6,
    HINT_APART = HINTS_PROMISED,
    HINT_NIC_ATOMICS,
    HINT_ALIGNMENT,
    HINTS_SETTABLE
};

static int copy_hints(window_t *win, info_t *info, size_t count)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int code = MPI_SUCCESS;

    for (size_t i = 0; code == MPI_SUCCESS && i < count; i++)
        if (info_find(info, hints[i].key, value))
            code = info_add(win->hints, &(info_pair_t){hints[i].key, value}, 1);
    return code;
}

static bool is_true(info_t *info, size_t hint)
{
    char value[MPI_MAX_INFO_VAL + 1];

    return info_find(info, hints[hint].key, value) && strcmp(value, "true") == 0;
}

int window_take_hints(window_t *win, info_t *info, int32_t *flags, size_t *alignment)
{
    char value[MPI_MAX_INFO_VAL + 1];
    const size_t asked = info_find(info, hints[HINT_ALIGNMENT].key, value) ? strtoull(value, NULL, 10) : 0;
    const int code = info_make(hints, COUNT_OF(hints), &win->hints);

    *flags = (is_true(info, HINT_APART) ? OFFER_APART : 0) | (is_true(info, HINT_NIC_ATOMICS) ? OFFER_NIC_ATOMICS : 0);
    *alignment = asked && asked <= ALIGNMENT_MAX ? asked : 1;
    return code == MPI_SUCCESS ? copy_hints(win, info, HINTS_SETTABLE) : code;
}

int mpi_win_set_info(window_t *win, info_t *info)
{
    return copy_hints(win, info, HINTS_PROMISED);
}

int mpi_win_get_info(window_t *win, info_t **info_used)
{
    return mpi_info_dup(win->hints, info_used);
}

int mpi_win_get_group(window_t *win, group_t **group)
{
    return group_from_native(win->group, 0, win->size, win->session, group);
}

int mpi_win_set_name(window_t *win, const char *win_name)
{
    name_set(win->name, win_name);
    return error_check(comm_group_set_name(win->group, window_label(win).text));
}

int mpi_win_get_name(window_t *win, char *win_name, int *resultlen)
{
    *resultlen = name_get(win ? win->name : "MPI_WIN_NULL", win_name);
    return MPI_SUCCESS;
}

int mpi_win_shared_query(window_t *win, int rank, MPI_Aint *size, MPI_Count *disp_unit, void *baseptr)
{
    if (!baseptr)
        return argument_pointer(false, "baseptr");
    if (win->dynamic)
        return error_make(MPI_ERR_RMA_FLAVOR, "win is dynamic");
    /* The lowest rank that has any memory for us. */
    if (rank == MPI_PROC_NULL)
        for (rank = 0; rank < win->size - 1 && !(win->targets[rank].size && window_map(win, rank));)
            rank++;
    const int code = window_check_rank(win, rank, "rank");
    if (code != MPI_SUCCESS)
        return code;
    void *base = win->targets[rank].size || window_is_one_piece(win) ? window_map(win, rank) : NULL;
    *size = base ? (MPI_Aint)win->targets[rank].size : 0;
    *disp_unit = (MPI_Count)win->targets[rank].unit;
    memcpy(baseptr, &base, sizeof base);
    /* Loads and stores through it make no call that could take a lock that has been put off. */
    return base && win->epoch == EPOCH_LOCK_ALL ? window_open(win, rank) : MPI_SUCCESS;
}

bool window_keyval_is_predefined(int keyval)
{
    return keyval == MPI_WIN_BASE || keyval == MPI_WIN_SIZE || keyval == MPI_WIN_DISP_UNIT ||
           keyval == MPI_WIN_CREATE_FLAVOR || keyval == MPI_WIN_MODEL;
}

int window_get_attribute(window_t *win, int keyval, void *value, int *flag, attribute_form_t form)
{
    const int *number = keyval == MPI_WIN_DISP_UNIT ? &win->unit : keyval == MPI_WIN_MODEL ? &win->model : &win->flavor;
    intptr_t result = form == ATTRIBUTE_POINTER ? (intptr_t)number : *number;

    if (!value || !window_keyval_is_predefined(keyval))
        return attribute_get(&win->subject.object, &win->attributes, keyval, value, flag, form);
    if (keyval == MPI_WIN_BASE)
        result = (intptr_t)win->base;
    else if (keyval == MPI_WIN_SIZE)
        result = form == ATTRIBUTE_POINTER ? (intptr_t)&win->bytes : win->bytes;
    memcpy(value, &result, sizeof result);
    *flag = true;
    return MPI_SUCCESS;
}

int mpi_win_get_attr(window_t *win, int keyval, void *attribute_val, int *flag)
{
    return window_get_attribute(win, keyval, attribute_val, flag, ATTRIBUTE_POINTER);
}

int mpi_win_set_attr(window_t *win, int keyval, void *attribute_val)
{
    return attribute_set(&win->subject.object, &win->attributes, keyval, attribute_val, ATTRIBUTE_POINTER);
}

int mpi_win_delete_attr(window_t *win, int keyval)
{
    return attribute_delete(&win->subject.object, &win->attributes, keyval);
}
