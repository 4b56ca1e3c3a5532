! Recursion, an OpenMP loop, and regions as a subroutine and as a function.
module kernels
contains
  recursive integer function fibonacci(n) result(f)
    integer, intent(in) :: n
    if (n < 2) then
      f = n
    else
      f = fibonacci(n - 1) + fibonacci(n - 2)
    end if
  end function

  subroutine fill(element, i)
    integer, intent(out) :: element
    integer, intent(in) :: i
    element = i
  end subroutine

  subroutine fill_all(elements)
    integer, intent(out) :: elements(:)
    integer :: i
    !$omp parallel do num_threads(3)
    do i = 1, size(elements)
      call fill(elements(i), i)
    end do
  end subroutine
end module

program solver
  use kernels
  integer :: elements(999)
  character(len=20) :: padded = 'loop#1'
  integer, external :: ftrace_region_end

  call ftrace_region_begin('loop#1')
  call fill_all(elements)
  print '(i0)', sum(elements) + fibonacci(15)
  print '(i0)', ftrace_region_end(padded)
  print '(i0)', ftrace_region_end(padded)
  print '(i0)', ftrace_region_end('  ')
  stop 3
end program
