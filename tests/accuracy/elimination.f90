! Gaussian elimination with no pivoting. Usage: elimination SECONDS [REPETITIONS]
program elimination
   implicit none
   integer, parameter :: n = 400
   real(8), save :: original(n, n), a(n, n)
   real(8) :: seconds, used
   integer(8) :: limit, done, flops
   integer :: i, j, k
   character(32) :: argument

   call get_command_argument(1, argument)
   read (argument, *) seconds
   limit = -1
   if (command_argument_count() > 1) then
      call get_command_argument(2, argument)
      read (argument, *) limit
   end if
   original = reshape([((mod(i*j, 13) + merge(20*n, 1, i == j), i=1, n), j=1, n)], [n, n])

   done = 0
   flops = 0
   do while (done /= limit)
      a = original
      do k = 1, n - 1
         a(k + 1:, k) = a(k + 1:, k)/a(k, k)
         do j = k + 1, n
            a(k + 1:, j) = a(k + 1:, j) - a(k + 1:, k)*a(k, j)
         end do
         flops = flops + (n - k) + 2*(n - k)**2
      end do
      done = done + 1
      call cpu_time(used)
      if (seconds > 0 .and. used > seconds) exit
   end do
   if (a(n, n) <= 0) error stop
   print '(a, i0, a, i0, a)', '{"repetitions": ', done, ', "flops": ', flops, '}'
end program
