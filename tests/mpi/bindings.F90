! The same traffic through each of MPI's three Fortran bindings, for two ranks.
#if defined(WITH_use_mpi_f08)
#define BINDING use mpi_f08
#define REQUEST type(MPI_Request)
#define FILE type(MPI_File)
#elif defined(WITH_use_mpi)
#define BINDING use mpi
#define REQUEST integer
#define FILE integer
#else
#define BINDING include 'mpif.h'
#define REQUEST integer
#define FILE integer
#endif

subroutine blocking(rank)
  BINDING
  integer :: rank, i, error
  double precision :: values(1000)

  values = 1
  do i = 1, 100
    if (rank == 0) then
      call MPI_Send(values, 400, MPI_DOUBLE_PRECISION, 1, 0, MPI_COMM_WORLD, error)
    else
      call MPI_Recv(values, 1000, MPI_DOUBLE_PRECISION, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end if
  end do
end subroutine

subroutine nonblocking(rank)
  BINDING
  integer :: rank, error
  integer, asynchronous :: sent(10), received(100)
  REQUEST :: requests(2)

  sent = rank
  call MPI_Irecv(received, 100, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(1), error)
  call MPI_Isend(sent, 10, MPI_INTEGER, 1 - rank, 0, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  if (received(10) /= 1 - rank .or. error /= MPI_SUCCESS) error stop 'wrong message'
end subroutine

subroutine collectives(rank)
  BINDING
  integer :: rank, error, values(8)

  values = rank + 1
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Allgatherv(MPI_IN_PLACE, 999, MPI_INTEGER, values, [3, 5], [0, 3], MPI_INTEGER, MPI_COMM_WORLD, error)
  call MPI_Allreduce(MPI_IN_PLACE, values, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  if (sum(values) /= 26) error stop 'wrong sum'
end subroutine

! The lengths of strings are hidden arguments.
subroutine files()
  BINDING
  integer :: error
  logical :: exists
  FILE :: handle

  call MPI_File_open(MPI_COMM_WORLD, 'shared', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, handle, error)
  call MPI_File_set_view(handle, 0_MPI_OFFSET_KIND, MPI_INTEGER, MPI_INTEGER, 'native', MPI_INFO_NULL, error)
  inquire(file='shared', exist=exists)
  if (error /= MPI_SUCCESS .or. .not. exists) error stop 'wrong string'
  call MPI_File_close(handle, error)
end subroutine

program bindings
  BINDING
  integer :: rank, error

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call blocking(rank)
  call nonblocking(rank)
  call collectives(rank)
  call files()
  call MPI_Finalize(error)
end program
