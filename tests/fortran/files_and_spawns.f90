! Files and spawned processes, whose handles, callbacks and strings differ from C's.
module representation
    use mpi_f08
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
    implicit none
    type(MPI_File) :: culprit
contains
    subroutine write_scaled(userbuf, datatype, count, filebuf, position, extra_state, ierror)
        type(c_ptr), value :: userbuf, filebuf
        type(MPI_Datatype) :: datatype
        integer :: count, ierror
        integer(MPI_OFFSET_KIND) :: position
        integer(MPI_ADDRESS_KIND) :: extra_state
        integer, pointer :: from(:), to(:)
        call c_f_pointer(userbuf, from, [position + count])
        call c_f_pointer(filebuf, to, [count])
        to = int(extra_state) * from(position + 1:)
        ierror = MPI_SUCCESS
    end subroutine

    subroutine find_extent(datatype, extent, extra_state, ierror)
        type(MPI_Datatype) :: datatype
        integer(MPI_ADDRESS_KIND) :: extent, extra_state
        integer :: ierror
        extent = 4
        ierror = MPI_SUCCESS
    end subroutine

    subroutine note_error(file, error_code)
        type(MPI_File) :: file
        integer :: error_code
        culprit = file
    end subroutine
end module

program files_and_spawns
    use representation
    implicit none
    type(MPI_Comm) :: parent

    call MPI_Init()
    call MPI_Comm_get_parent(parent)
    if (parent == MPI_COMM_NULL) then
        call files()
        call spawns()
    else
        call report_arguments()
    end if
    call MPI_Finalize()
contains
    subroutine files()
        type(MPI_File) :: file
        type(MPI_Errhandler) :: handler
        integer :: table(2, 3), code

        table = reshape([1, 0, 2, 0, 3, 0], [2, 3])
        call MPI_Register_datarep('scaled ', MPI_CONVERSION_FN_NULL, write_scaled, &
                                  find_extent, 10_8)
        call MPI_File_open(MPI_COMM_SELF, 'numbers  ', MPI_MODE_CREATE + MPI_MODE_RDWR, &
                           MPI_INFO_NULL, file)
        call MPI_File_set_view(file, 0_8, MPI_INTEGER, MPI_INTEGER, 'scaled', MPI_INFO_NULL)
        call MPI_File_write_at(file, 0_8, [1, 2, 3], 3, MPI_INTEGER, MPI_STATUS_IGNORE)
        call MPI_File_set_view(file, 0_8, MPI_INTEGER, MPI_INTEGER, 'native', MPI_INFO_NULL)
        call MPI_File_read_at(file, 0_8, table(2, :), 3, MPI_INTEGER, MPI_STATUS_IGNORE)
        call check(all(table(2, :) == 10 * table(1, :)), 'a data representation')

        call MPI_File_create_errhandler(note_error, handler)
        call MPI_File_set_errhandler(file, handler)
        call MPI_Errhandler_free(handler)
        call MPI_File_set_size(file, -1_8, code)
        call check(code /= MPI_SUCCESS .and. culprit == file, 'the handler of a file')
        call MPI_File_close(file)
        call check(file == MPI_FILE_NULL, 'a closed file')
        call MPI_File_delete('numbers', MPI_INFO_NULL)
    end subroutine

    subroutine spawns()
        character(1000) :: self(2)
        character(8) :: arguments(2, 3)
        type(MPI_Comm) :: children

        call get_command_argument(0, self(1))
        self(2) = '  '//trim(self(1))
        arguments(1, :) = [character(8) :: ' a b', 'c', ' ']
        arguments(2, :) = [character(8) :: 'd', ' ', 'unused']
        call MPI_Comm_spawn_multiple(2, self, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], &
                                     0, MPI_COMM_SELF, children, MPI_ERRCODES_IGNORE)
        call expect(children, 0, '/a b/c')
        call expect(children, 1, '/d')
        call MPI_Comm_disconnect(children)
        call MPI_Comm_spawn(self(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, children, &
                            MPI_ERRCODES_IGNORE)
        call expect(children, 0, '')
        call MPI_Comm_disconnect(children)
    end subroutine

    subroutine expect(children, child, expected)
        type(MPI_Comm) :: children
        integer :: child
        character(*) :: expected
        character(40) :: text
        call MPI_Recv(text, len(text), MPI_CHARACTER, child, 0, children, MPI_STATUS_IGNORE)
        call check(text == expected, 'the arguments '//text)
    end subroutine

    subroutine report_arguments()
        character(40) :: text, word
        integer :: i
        text = ''
        do i = 1, command_argument_count()
            call get_command_argument(i, word)
            text = trim(text)//'/'//trim(word)
        end do
        call MPI_Send(text, len(text), MPI_CHARACTER, 0, 0, parent)
        call MPI_Comm_disconnect(parent)
    end subroutine
end program

include 'checks.inc'
