! mpif.h in fixed form, with the calls of MPI-1, a profiling wrapper,
! and C code in the same program.
      program old
      implicit none
      include 'mpif.h'
      integer ierr, rank, ranks, barriers
      common /counted/ barriers
      double precision start

      barriers = 0
      call MPI_INIT(ierr)
      start = MPI_WTIME()
      call MPI_COMM_RANK(MPI_COMM_WORLD, rank, ierr)
      call MPI_COMM_SIZE(MPI_COMM_WORLD, ranks, ierr)
      call ring(rank, ranks)
      call oldtypes(rank)
      call oldkeys()
      call withc()
      call MPI_BARRIER(MPI_COMM_WORLD, ierr)
      call check(barriers .eq. 1, 'the profiling wrapper')
      call check(MPI_WTIME() .gt. start, 'MPI_WTIME')
      call MPI_FINALIZE(ierr)
      end

      subroutine MPI_BARRIER(comm, ierr)
      integer comm, ierr, barriers
      common /counted/ barriers
      barriers = barriers + 1
      call PMPI_BARRIER(comm, ierr)
      end

      subroutine ring(rank, ranks)
      implicit none
      include 'mpif.h'
      integer rank, ranks, ierr, left, requests(2), which, total
      integer status(MPI_STATUS_SIZE)
      character*5 word
      double precision x

      left = mod(rank + ranks - 1, ranks)
      requests(1) = MPI_REQUEST_NULL
      call MPI_IRECV(word, 5, MPI_CHARACTER, MPI_ANY_SOURCE,
     &     MPI_ANY_TAG, MPI_COMM_WORLD, requests(2), ierr)
      call MPI_SEND('hello', 5, MPI_CHARACTER, mod(rank + 1, ranks), 7,
     &     MPI_COMM_WORLD, ierr)
      call MPI_WAITANY(2, requests, which, status, ierr)
      call check(which .eq. 2 .and. word .eq. 'hello', 'an index')
      call check(status(MPI_SOURCE) .eq. left, 'the source')
      call check(status(MPI_TAG) .eq. 7, 'the tag')
      call MPI_WAITANY(2, requests, which, MPI_STATUS_IGNORE, ierr)
      call check(which .eq. MPI_UNDEFINED, 'no index')
      call check(all(MPI_STATUS_IGNORE .eq. 0), 'an ignored status')

      total = rank + 1
      call MPI_ALLREDUCE(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM,
     &     MPI_COMM_WORLD, ierr)
      call check(total .eq. ranks * (ranks + 1) / 2, 'MPI_IN_PLACE')
      call MPI_ALLREDUCE(dble(rank), x, 1, MPI_DOUBLE_PRECISION,
     &     MPI_MAX, MPI_COMM_WORLD, ierr)
      call check(nint(x) .eq. ranks - 1, 'another type of buffer')
      end

      subroutine oldtypes(rank)
      implicit none
      include 'mpif.h'
      integer rank, ierr, type, extent, values(4), first, last

      values = rank
      call MPI_ADDRESS(values(1), first, ierr)
      call MPI_ADDRESS(values(4), last, ierr)
      call MPI_TYPE_STRUCT(2, (/1, 1/), (/0, last - first/),
     &     (/MPI_INTEGER, MPI_INTEGER/), type, ierr)
      call MPI_TYPE_COMMIT(type, ierr)
      call MPI_TYPE_EXTENT(type, extent, ierr)
      call check(extent .eq. 16, 'MPI_TYPE_EXTENT')
      call MPI_BCAST(values, 1, type, 0, MPI_COMM_WORLD, ierr)
      call check(all(values .eq. (/0, rank, rank, 0/)), 'a struct')
      call MPI_TYPE_FREE(type, ierr)
      end

      subroutine oldkeys()
      implicit none
      include 'mpif.h'
      integer ierr, key, copy, value(2)
      logical found

      value = 5
      call MPI_ATTR_GET(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierr)
      call check(found .and. value(1) .ge. 32767, 'MPI_TAG_UB')
      call MPI_KEYVAL_CREATE(MPI_DUP_FN, MPI_NULL_DELETE_FN, key, 0,
     &     ierr)
      call MPI_ATTR_PUT(MPI_COMM_WORLD, key, -3, ierr)
      call MPI_COMM_DUP(MPI_COMM_WORLD, copy, ierr)
      call MPI_ATTR_GET(copy, key, value, found, ierr)
      call check(found .and. all(value .eq. (/-3, 5/)), 'narrow')
      call MPI_COMM_FREE(copy, ierr)
      end

      subroutine withc()
      implicit none
      include 'mpif.h'
      integer ierr, key
      integer(MPI_ADDRESS_KIND) value
      logical, external :: agrees_in_c

      value = 2_8**40
      call MPI_COMM_CREATE_KEYVAL(MPI_COMM_NULL_COPY_FN,
     &     MPI_COMM_NULL_DELETE_FN, key, value, ierr)
      call MPI_COMM_SET_ATTR(MPI_COMM_SELF, key, value, ierr)
      call check(agrees_in_c(MPI_COMM_SELF, key, value,
     &     MPI_STATUS_IGNORE), 'what C sees')
      end

      include 'checks.inc'
