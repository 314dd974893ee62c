! Ends the job if a condition is false. Programs of either source form include this at their end.
      subroutine check(condition, what)
      logical condition
      character(*) what
      if (.not. condition) then
        write (0, *) 'FAILED: ', what
        error stop 1
      end if
      end
