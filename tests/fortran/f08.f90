! The module mpi_f08: its types, large counts, callbacks, and sections of arrays.
module operations
    use mpi_f08
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
    implicit none
contains
    subroutine add_twice(invec, inoutvec, len, datatype)
        type(c_ptr), value :: invec, inoutvec
        integer :: len
        type(MPI_Datatype) :: datatype
        integer, pointer :: left(:), right(:)
        call check(datatype == MPI_INTEGER, 'the datatype of an operation')
        call c_f_pointer(invec, left, [len])
        call c_f_pointer(inoutvec, right, [len])
        right = right + 2 * left
    end subroutine
end module

program with_f08
    use operations
    implicit none
    type(MPI_Comm), parameter :: world = MPI_COMM_WORLD, self = MPI_COMM_SELF
    integer :: rank, ranks, left, right, i
    integer, parameter :: numbers(6, 5, 4) = reshape([(i, i=1, 120)], [6, 5, 4])

    call MPI_Init()
    call MPI_Comm_rank(world, rank)
    call MPI_Comm_size(world, ranks)
    left = modulo(rank - 1, ranks)
    right = modulo(rank + 1, ranks)
    call types()
    call callbacks_and_errors()
    call every_form_of_argument()
    call every_count_of_a_section()
    call items_that_span_gaps()
    call a_freed_receive()
    call detached_buffers()
    call collectives_on_sections()
    call one_sided_sections()
    call refused_sections()
    call a_section_that_one_rank_is_refused()
    call MPI_Finalize()
contains
    subroutine types()
        type(MPI_Status) :: status
        integer :: array(MPI_STATUS_SIZE), bytes
        integer(MPI_COUNT_KIND) :: count
        complex(8) :: sent(3), received(3)
        class(*), allocatable :: anything

        call check(all([world, self] /= MPI_COMM_NULL) .and. world == MPI_COMM_WORLD, 'operators')
        sent = (1, 2)
        count = 3
        call MPI_Sendrecv(sent, count, MPI_DOUBLE_COMPLEX, right, 4, received, count, &
                          MPI_DOUBLE_COMPLEX, left, 4, world, status)
        call MPI_Get_count(status, MPI_BYTE, count)
        call check(count == 48 .and. all(nint(aimag(received)) == 2), 'large counts')
        call MPI_Status_f082f(status, array)
        call check(status%MPI_SOURCE == left .and. array(MPI_TAG) == 4, 'a status')
        call MPI_Sizeof(sent, bytes)
        call check(bytes == 16, 'MPI_Sizeof')

        allocate (anything, source=self)
        call check(storage_size(anything) == 32, 'the size of a polymorphic handle')
        call check(transfer(anything, world) == self, 'its value')
    end subroutine

    subroutine callbacks_and_errors()
        type(MPI_Op) :: op
        type(MPI_Comm) :: copy
        integer(MPI_ADDRESS_KIND) :: value
        integer :: key, sums(4), code, class
        logical :: found

        call MPI_Op_create(add_twice, .false., op)
        sums = 1
        call MPI_Reduce_local(numbers(1, 1:2, 1), sums(1:4:2), 2, MPI_INTEGER, op)
        call check(all(sums == [3, 1, 15, 1]), 'an operation on sections')
        call MPI_Op_free(op)

        call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_8)
        call MPI_Comm_set_attr(self, key, -2_8**40)
        call MPI_Comm_dup(self, copy)
        call MPI_Comm_get_attr(copy, key, value, found)
        call check(found .and. value == -2_8**40, 'MPI_COMM_DUP_FN')

        call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN)
        call MPI_Send(sums, -1, MPI_INTEGER, 0, 0, copy, code)
        call MPI_Error_class(code, class)
        call check(class == MPI_ERR_COUNT, 'an error code')
        call MPI_Comm_free(copy)
    end subroutine

    subroutine every_form_of_argument()
        type :: particle
            real(8) :: mass
            integer :: number
        end type
        type(particle), target :: particles(3)
        integer, pointer :: component(:)
        integer, allocatable :: assigned(:)
        integer :: received(6)
        character(4) :: words(3)
        character(6) :: letters

        particles%number = [4, 5, 6]
        component => particles%number
        call copy(component, received, 3)
        call check(all(received(:3) == [4, 5, 6]), 'a pointer to components')
        call copy([7, 8, 9], particles%number, 3)
        call check(all(component == [7, 8, 9]), 'components')
        assigned = 2 * component
        call copy(assigned, received, 3)
        call check(all(received(:3) == [14, 16, 18]), 'an array that an assignment allocated')
        call copy(transpose(numbers(:2, :3, 1)), received, 6)
        call check(all(received == [1, 7, 13, 2, 8, 14]), 'a transpose')
        call copy(pack(assigned, assigned > 14), received, 2)
        call check(all(received(:2) == [16, 18]), 'the result of a function')
        call copy_assumed_size(numbers, received)
        call check(all(received == numbers(:, 1, 1)), 'an array of assumed size')
        words = ['abcd', 'efgh', 'ijkl']
        call MPI_Sendrecv(words(::2), 6, MPI_CHARACTER, 0, 0, letters, 6, MPI_CHARACTER, 0, 0, &
                          self, MPI_STATUS_IGNORE)
        call check(letters == 'abcdij', 'strings')
    end subroutine

    subroutine copy(from, to, count)
        integer, target :: from(..), to(..)
        integer :: count
        call MPI_Sendrecv(from, count, MPI_INTEGER, 0, 0, to, count, MPI_INTEGER, 0, 0, self, &
                          MPI_STATUS_IGNORE)
    end subroutine

    subroutine copy_assumed_size(from, to)
        integer :: from(2, *), to(*)
        call copy(from, to, 6)
    end subroutine

    ! Into a section of another shape, which runs backwards.
    subroutine every_count_of_a_section()
        integer, asynchronous :: from(6, 5, 4), to(9, 8)
        integer :: sent(24), expected(9, 8), count
        type(MPI_Request) :: requests(2)

        from = numbers
        sent = reshape(from(2:3, 1:5:2, :), [24])
        do count = 0, 24
            to = 0
            call MPI_Irecv(to(8:1:-2, 2:7), count, MPI_INTEGER, left, 0, world, requests(1))
            call MPI_Isend(from(2:3, 1:5:2, :), count, MPI_INTEGER, right, 0, world, requests(2))
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
            expected = 0
            expected(8:1:-2, 2:7) = reshape(sent(:count), [4, 6], pad=[0])
            call check(all(to == expected), 'part of a section')
        end do
    end subroutine

    subroutine items_that_span_gaps()
        integer, asynchronous :: from(12), to(12)
        type(MPI_Request) :: requests(2)
        integer :: round

        call MPI_Recv_init(to(1::2), 2, MPI_2INTEGER, left, 0, world, requests(1))
        call MPI_Send_init(from(1::3), 2, MPI_2INTEGER, right, 0, world, requests(2))
        do round = 1, 2
            from = round * [(i, i=1, 12)]
            to = 0
            call MPI_Startall(2, requests)
            to(11) = -1 ! This is in the section, but not in the message.
            call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
            call check(all(to(1:7:2) == round * [1, 4, 7, 10]), 'a persistent copy')
            call check(to(11) == -1 .and. all(to(2::2) == 0), 'the rest of the array')
        end do
        call MPI_Request_free(requests(1))
        call MPI_Request_free(requests(2))
    end subroutine

    subroutine a_freed_receive()
        integer, volatile :: to(8)
        type(MPI_Request) :: request
        integer :: reply

        to = 0
        call MPI_Irecv(to(1::2), 2, MPI_2INTEGER, 0, 0, self, request)
        call MPI_Request_free(request)
        call MPI_Ssend([1, 2, 3, 4], 2, MPI_2INTEGER, 0, 0, self)
        call copy(0, reply, 1)
        call check(all(to == [1, 0, 2, 0, 3, 0, 4, 0]), 'a copy whose request was freed')
    end subroutine

    subroutine detached_buffers()
        use, intrinsic :: iso_c_binding, only: c_associated, c_loc
        integer, target :: pool(100)
        type(c_ptr) :: address
        integer :: bytes

        call MPI_Buffer_attach(pool, 400)
        call MPI_Buffer_detach(address, bytes)
        call check(c_associated(address, c_loc(pool)), 'a detached buffer')
        call MPI_Comm_attach_buffer(self, MPI_BUFFER_AUTOMATIC, 0)
        call MPI_Comm_detach_buffer(self, address, bytes)
        call check(c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC)), 'MPI_BUFFER_AUTOMATIC')
    end subroutine

    subroutine collectives_on_sections()
        integer, asynchronous :: grid(3, 4), gathered(2, ranks)
        type(MPI_Request) :: request

        grid = 1
        call MPI_Iallreduce(MPI_IN_PLACE, grid(2, :), 4, MPI_INTEGER, MPI_SUM, world, request)
        call MPI_Wait(request, MPI_STATUS_IGNORE)
        call check(all(grid(2, :) == ranks) .and. all(grid(1:3:2, :) == 1), 'a reduction')
        gathered = -1
        call MPI_Allgatherv(rank, 1, MPI_INTEGER, gathered(2, :), [(1, i=1, ranks)], &
                            [(ranks - i, i=1, ranks)], MPI_INTEGER, world)
        call check(all(gathered(2, :) == [(ranks - i, i=1, ranks)]), 'displacements')
        call check(all(gathered(1, :) == -1), 'the gaps of a gather')
    end subroutine

    subroutine one_sided_sections()
        integer, asynchronous :: exposed(5), origin(6, 5, 4)
        type(MPI_Win) :: win

        exposed = 100
        origin = numbers
        call MPI_Win_create(exposed, 20_8, 4, MPI_INFO_NULL, world, win)
        call MPI_Win_fence(0, win)
        call MPI_Accumulate(origin(1, :, 1), 5, MPI_INTEGER, right, 0_8, 5, MPI_INTEGER, &
                            MPI_SUM, win)
        call MPI_Win_fence(0, win)
        call MPI_Get(origin(2, :, 2), 5, MPI_INTEGER, left, 0_8, 5, MPI_INTEGER, win)
        call MPI_Win_fence(0, win)
        call check(all(origin(2, :, 2) == 100 + numbers(1, :, 1)), 'one-sided calls')
        call MPI_Win_free(win)
    end subroutine

    subroutine refused_sections()
        integer, asynchronous :: array(10)
        type(MPI_Win) :: win
        character(MPI_MAX_ERROR_STRING) :: text
        integer :: code, length

        call MPI_Comm_set_errhandler(self, MPI_ERRORS_RETURN)
        call MPI_Recv(array(1::2), 6, MPI_INTEGER, 0, 0, self, MPI_STATUS_IGNORE, code)
        call MPI_Error_string(code, text, length)
        call check(index(text, 'outside the array section') > 0, 'too many items: '//text)
        call MPI_Win_create(array(1::2), 20_8, 4, MPI_INFO_NULL, self, win, code)
        call MPI_Error_string(code, text, length)
        call check(index(text, 'contiguous') > 0, 'a window with gaps: '//text)
    end subroutine

    subroutine a_section_that_one_rank_is_refused()
        type(MPI_File) :: file
        character(MPI_MAX_ERROR_STRING) :: text
        integer :: array(10), code, class, length

        array = 0
        call MPI_File_open(world, 'refused', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file)
        call MPI_File_write_all(file, array(1::2), merge(6, 5, rank == 0), MPI_INTEGER, &
                                MPI_STATUS_IGNORE, code)
        call MPI_Error_class(code, class)
        call check(class == MPI_ERR_BUFFER, 'a collective call fails on every rank')
        call MPI_Error_string(code, text, length)
        call check(rank > 0 .or. index(text, 'outside the array') > 0, 'its cause: '//text)
        call MPI_File_close(file)
    end subroutine
end program

include 'checks.inc'
