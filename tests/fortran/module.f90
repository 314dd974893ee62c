! The module mpi: strings, logicals, special arguments and callbacks.
module callbacks
    use mpi
    implicit none
    integer(MPI_ADDRESS_KIND) :: deleted = 0
    integer :: last_error = MPI_SUCCESS, last_culprit
contains
    subroutine add_state(comm, key, state, value, copy, flag, ierror)
        integer :: comm, key, ierror
        integer(MPI_ADDRESS_KIND) :: state, value, copy
        logical :: flag
        copy = value + state
        flag = .true.
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_deletion(comm, key, value, state, ierror)
        integer :: comm, key, ierror
        integer(MPI_ADDRESS_KIND) :: value, state
        deleted = value
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_error(culprit, code)
        integer :: culprit, code, ierror
        last_culprit = culprit
        call MPI_Error_class(code, last_error, ierror)
    end subroutine

    subroutine append_digit(left, right, count, datatype)
        integer :: count, datatype, left(count), right(count)
        right = 10 * left + right
    end subroutine

    subroutine query(state, status, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: status(MPI_STATUS_SIZE), ierror
        status(MPI_TAG) = int(state)
        ierror = MPI_SUCCESS
    end subroutine

    subroutine release(state, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        integer :: ierror
        deleted = state
        ierror = MPI_SUCCESS
    end subroutine

    subroutine cancel(state, is_complete, ierror)
        integer(MPI_ADDRESS_KIND) :: state
        logical :: is_complete
        integer :: ierror
        deleted = merge(-1, -2, is_complete)
        ierror = MPI_SUCCESS
    end subroutine
end module

program with_module
    use callbacks
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
    implicit none
    integer :: ierror, rank, ranks

    call MPI_Init(ierror)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
    call MPI_Comm_size(comm=MPI_COMM_WORLD, size=ranks, ierror=ierror)
    call strings()
    call requests()
    call topologies()
    call memory()
    call keys()
    call operations_and_handlers()
    call generalized_requests()
    call MPI_Finalize(ierror)
contains
    subroutine strings()
        character(MPI_MAX_OBJECT_NAME) :: name
        character(8) :: value
        integer :: info, length
        logical :: found

        call MPI_Comm_set_name(MPI_COMM_SELF, ' just me   ', ierror)
        name = repeat('x', len(name))
        call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
        call check(name == ' just me' .and. length == 8, 'a name keeps its leading blanks')

        call MPI_Info_create(info, ierror)
        call MPI_Info_set(info, '  colour ', ' deep ultramarine  ', ierror)
        value = 'as it is'
        call MPI_Info_get(info, 'shape', len(value), value, found, ierror)
        call check(.not. found .and. value == 'as it is', 'a missing key')
        length = 0
        call MPI_Info_get_string(info, 'colour', length, value, found, ierror)
        call check(found .and. length == 16 .and. value == 'as it is', 'only the length')
        length = 6
        call MPI_Info_get_string(info, 'colour', length, value, found, ierror)
        call check(length == 16 .and. value == 'deep u', 'a truncated value')
        call MPI_Info_get(info, 'colour', 100, value(1:4), found, ierror)
        call check(value == 'deep u', 'a variable that is shorter than its stated length')
        call MPI_Info_free(info, ierror)
    end subroutine

    subroutine requests()
        integer :: handles(3), indices(3), count, received
        integer(MPI_ADDRESS_KIND) :: address
        integer :: absolute

        received = -1
        handles = MPI_REQUEST_NULL
        call MPI_Get_address(received, address, ierror)
        call MPI_Type_create_hindexed(1, [1], [address], MPI_INTEGER, absolute, ierror)
        call MPI_Type_commit(absolute, ierror)
        call MPI_Irecv(MPI_BOTTOM, 1, absolute, 0, 0, MPI_COMM_SELF, handles(3), ierror)
        call MPI_Send(42, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
        call MPI_Waitsome(3, handles, count, indices, MPI_STATUSES_IGNORE, ierror)
        call check(count == 1 .and. indices(1) == 3, 'indices count from 1')
        call check(received == 42, 'MPI_BOTTOM, and a buffer that changes in a later call')
        call MPI_Waitsome(3, handles, count, indices, MPI_STATUSES_IGNORE, ierror)
        call check(count == MPI_UNDEFINED, 'no active request')
        call MPI_Type_free(absolute, ierror)
    end subroutine

    subroutine topologies()
        integer :: comm, sizes(2), place(2), in, out
        logical :: periods(2), is_weighted

        call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., comm, &
                             ierror)
        call MPI_Cart_get(comm, 2, sizes, periods, place, ierror)
        call check(all(periods .eqv. [.false., .true.]), 'arrays of logicals')
        call MPI_Comm_free(comm, ierror)
        call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], &
                                            MPI_UNWEIGHTED, MPI_INFO_NULL, .false., comm, ierror)
        call MPI_Dist_graph_neighbors_count(comm, in, out, is_weighted, ierror)
        call check(.not. is_weighted, 'MPI_UNWEIGHTED')
        call MPI_Comm_free(comm, ierror)
    end subroutine

    subroutine memory()
        type(c_ptr) :: address
        real(8), pointer :: numbers(:)
        integer :: pool(100), bytes

        call MPI_Alloc_mem(80_MPI_ADDRESS_KIND, MPI_INFO_NULL, address, ierror)
        call c_f_pointer(address, numbers, [10])
        numbers = 1
        call MPI_Sizeof(numbers, bytes, ierror)
        call check(bytes == 8, 'MPI_Sizeof')
        call MPI_Free_mem(numbers, ierror)
        call MPI_Buffer_attach(pool, 400, ierror)
        pool(1:2) = 9
        call MPI_Buffer_detach(pool, bytes, ierror)
        call check(bytes == 400 .and. all(pool(1:2) == 9), 'detaching stores no address')
    end subroutine

    subroutine keys()
        integer(MPI_ADDRESS_KIND) :: state, value
        integer :: key, copy
        logical :: found

        state = 2_8**33
        call MPI_Comm_create_keyval(add_state, note_deletion, key, state, ierror)
        state = 0
        call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 5_MPI_ADDRESS_KIND, ierror)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
        call MPI_Comm_get_attr(copy, key, value, found, ierror)
        call check(found .and. value == 2_8**33 + 5, 'the copy callback and its state')
        call MPI_Comm_free(copy, ierror)
        call check(deleted == value, 'the delete callback')
    end subroutine

    subroutine operations_and_handlers()
        integer :: op, handler, digits

        call MPI_Op_create(append_digit, .false., op, ierror)
        digits = 2
        call MPI_Reduce_local(1, digits, 1, MPI_INTEGER, op, ierror)
        call check(digits == 12, 'an operation')
        call MPI_Op_free(op, ierror)

        call MPI_Comm_create_errhandler(note_error, handler, ierror)
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, ierror)
        call MPI_Errhandler_free(handler, ierror)
        call MPI_Send(digits, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, ierror)
        call check(ierror /= MPI_SUCCESS .and. last_error == MPI_ERR_RANK, 'an error')
        call check(last_culprit == MPI_COMM_WORLD, 'its communicator')
    end subroutine

    subroutine generalized_requests()
        integer(MPI_ADDRESS_KIND), save :: state = 77
        integer :: request, status(MPI_STATUS_SIZE)

        call MPI_Grequest_start(query, release, cancel, state, request, ierror)
        call MPI_Cancel(request, ierror)
        call check(deleted == -2, 'the cancel callback')
        call MPI_Grequest_complete(request, ierror)
        call MPI_Wait(request, status, ierror)
        call check(status(MPI_TAG) == 77 .and. deleted == 77, 'the query and free callbacks')
    end subroutine
end program

include 'checks.inc'
