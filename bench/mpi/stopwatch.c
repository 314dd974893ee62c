/* Preloaded into a prebuilt program, prints its time from MPI_Init to MPI_Finalize as a figure. */
#include <mpi.h>
#include <stdio.h>

static double began;

int MPI_Init(int *argc, char ***argv)
{
    int code = PMPI_Init(argc, argv);
    began = PMPI_Wtime();
    return code;
}

int MPI_Finalize(void)
{
    int rank = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("\nfigure seconds %.9g\n", PMPI_Wtime() - began);
    fflush(stdout);
    return PMPI_Finalize();
}
