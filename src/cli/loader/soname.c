/* A library with one of MPICH's sonames. It holds nothing, and only brings in libsinew or
 * libsinew_fortran, so a process has one engine by however many names it asks for it. */
typedef int nothing; /* ISO C wants a declaration. */
