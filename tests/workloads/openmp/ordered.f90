! A directive of three lines, and an ordered section that follows inlined code.
program turns
  integer :: i, k
  real(8) :: s, t
  s = 0
  do k = 1, 30
    !$omp parallel do &
    !$omp& private(t) &
    !$omp& ordered schedule(static, 1)
    do i = 1, 8
      t = work(i, 50000)
      !$omp ordered
      s = s + work(i, 300000) + t
      !$omp end ordered
    end do
  end do
  print *, s
contains
  real(8) function work(i, n)
    integer :: i, n, j
    work = i
    do j = 1, n
      work = work * 0.5d0 / 1.01d0 + j
    end do
  end function
end
