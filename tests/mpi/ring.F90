! Through each of MPICH's three Fortran bindings: what they do differently from C is attributes, logicals, statuses,
! special addresses and callbacks.
program ring
#if BINDING == 8
    use mpi_f08
#define HANDLE(kind) type(kind)
#elif BINDING == 90
    use mpi
#endif
    implicit none
#if BINDING == 77
    include 'mpif.h'
#endif
#if BINDING == 8
    type(MPI_Status) :: status
#else
#define HANDLE(kind) integer
    integer :: status(MPI_STATUS_SIZE)
#endif
    HANDLE(MPI_Comm) :: copy, graph
    integer :: rank, ranks, got, count, key, error
    integer(MPI_ADDRESS_KIND) :: value
    logical :: found, odd
    double precision :: pair(2)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)

    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, error)
    if (.not. found .or. value < 32767 .or. value > huge(rank)) error stop 1
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, error)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 12345678901_MPI_ADDRESS_KIND, error)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
    call MPI_Comm_get_attr(copy, key, value, found, error)
    if (.not. found .or. value /= 12345678901_MPI_ADDRESS_KIND) error stop 2

    call MPI_Sendrecv(rank, 1, MPI_INTEGER, modulo(rank + 1, ranks), 5, got, 1, MPI_INTEGER, MPI_ANY_SOURCE, &
                      MPI_ANY_TAG, copy, status, error)
    call MPI_Get_count(status, MPI_INTEGER, count, error)
    if (got /= modulo(rank - 1, ranks) .or. count /= 1) error stop 3

    odd = .true.
    call MPI_Allreduce(MPI_IN_PLACE, odd, 1, MPI_LOGICAL, MPI_LXOR, copy, error)
    if (odd .neqv. modulo(ranks, 2) == 1) error stop 4
    pair = [-abs(rank - 1d0), dble(rank)]
    call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, copy, error)
    if (any(pair /= [0, 1])) error stop 5

    call MPI_Dist_graph_create(copy, 1, [rank], [1], [modulo(rank + 1, ranks)], MPI_UNWEIGHTED, MPI_INFO_NULL, .false., &
                               graph, error)
    call MPI_Dist_graph_neighbors_count(graph, got, count, found, error)
    if (got /= 1 .or. count /= 1 .or. found) error stop 6

    call MPI_Comm_free(graph, error)
    call MPI_Comm_free(copy, error)
    call MPI_Finalize(error)
    print '(a)', 'passed'
end program
