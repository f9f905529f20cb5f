/* Heat spreading along a rod that is shared out among MPI ranks. The last rank leaks: it has no
 * right neighbour, and halo_exchange() returns early without freeing its buffer.
 *
 *   mpirun -n 4 heapprof run -o profiles -- ./mpi_solver [STEPS]
 *   heapprof explain profiles */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 1 << 20, HALO = 1 << 15, USUAL_STEPS = 400 };

static int rank, ranks;

static double *new_cells(size_t count)
{
    double *cells = calloc(count, sizeof *cells);
    if (!cells) {
        perror("mpi_solver");
        exit(1);
    }
    return cells;
}

/* `rod` has HALO cells of each neighbour around its own CELLS. */
__attribute__((noinline)) static void halo_exchange(double *rod)
{
    double *buffer = calloc(HALO, sizeof *buffer);
    if (!buffer)
        abort();
    if (rank > 0) {
        MPI_Sendrecv(rod + HALO, HALO, MPI_DOUBLE, rank - 1, 0, buffer, HALO, MPI_DOUBLE, rank - 1,
                     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        memcpy(rod, buffer, HALO * sizeof *buffer);
    }
    if (rank == ranks - 1)
        return; /* NOLINT(clang-analyzer-unix.Malloc): the leak */
    MPI_Sendrecv(rod + CELLS, HALO, MPI_DOUBLE, rank + 1, 0, buffer, HALO, MPI_DOUBLE, rank + 1, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    memcpy(rod + HALO + CELLS, buffer, HALO * sizeof *buffer);
    free(buffer);
}

static void diffuse(const double *rod, double *next)
{
    for (size_t i = HALO; i < HALO + CELLS; i++)
        next[i] = rod[i] + (rod[i - 1] - 2 * rod[i] + rod[i + 1]) / 4;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : USUAL_STEPS;

    double *rods[] = {new_cells(CELLS + 2 * HALO), new_cells(CELLS + 2 * HALO)};
    rods[0][HALO + CELLS / 2] = 1000;
    for (long step = 0; step < steps; step++) {
        halo_exchange(rods[step % 2]);
        diffuse(rods[step % 2], rods[1 - step % 2]);
    }
    if (rank == 0)
        printf("after %ld steps the hot spot is at %.2f\n", steps,
               rods[steps % 2][HALO + CELLS / 2]);
    free(rods[0]);
    free(rods[1]);
    MPI_Finalize();
    return 0;
}
