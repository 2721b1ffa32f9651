// The heat equation on the unit square, with cold edges, by explicit finite differences. Each rank owns a
// band of rows, and swaps its outer rows with its neighbours at each step. The start is a sine wave, which
// the scheme shrinks by a known factor, so the program checks its own answer.
//   heat [POINTS_PER_SIDE [STEPS]]
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

// The time step over the grid spacing squared; the scheme is stable up to 0.25.
static const double diffusion = 0.2;

// Rows 0 and rows + 1 are halos; columns 0 and side + 1 are the edges.
typedef struct {
  long side, first, rows, width;
  int above, below;
} Band;

static double wave(const Band* band, long row, long column) {
  const double angle = M_PI / (double)(band->side + 1);
  return sin(angle * (double)(band->first + row)) * sin(angle * (double)column);
}

static void exchangeHalos(const Band* band, double* grid) {
  const int count = (int)band->width;
  MPI_Sendrecv(grid + band->width, count, MPI_DOUBLE, band->above, 0, grid + (band->rows + 1) * band->width,
               count, MPI_DOUBLE, band->below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(grid + band->rows * band->width, count, MPI_DOUBLE, band->below, 1, grid, count, MPI_DOUBLE,
               band->above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void step(const Band* band, const double* restrict now, double* restrict next) {
  for (long row = 1; row <= band->rows; ++row) {
    for (long at = row * band->width + 1; at <= row * band->width + band->side; ++at) {
      const double around = now[at - 1] + now[at + 1] + now[at - band->width] + now[at + band->width];
      next[at] = now[at] + diffusion * (around - 4 * now[at]);
    }
  }
}

static double largestError(const Band* band, const double* grid, long steps) {
  const double half = sin(M_PI / (double)(band->side + 1) / 2);
  const double decay = pow(1 - 8 * diffusion * half * half, (double)steps);
  double error = 0;
  for (long row = 1; row <= band->rows; ++row) {
    for (long column = 1; column <= band->side; ++column) {
      error = fmax(error, fabs(grid[row * band->width + column] - decay * wave(band, row, column)));
    }
  }
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  return error;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int size = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  const long side = argc > 1 ? strtol(argv[1], NULL, 10) : 1024;
  const long steps = argc > 2 ? strtol(argv[2], NULL, 10) : 500;
  if (side < size || side > 1000000 || steps < 0) {
    if (rank == 0)
      fprintf(stderr, "usage: heat [POINTS_PER_SIDE [STEPS]], with at least a row for each rank\n");
    MPI_Finalize();
    return 2;
  }

  const long first = side * rank / size;
  const Band band = {side,
                     first,
                     side * (rank + 1) / size - first,
                     side + 2,
                     rank > 0 ? rank - 1 : MPI_PROC_NULL,
                     rank < size - 1 ? rank + 1 : MPI_PROC_NULL};
  const size_t cells = (size_t)((band.rows + 2) * band.width);
  double* both = calloc(2 * cells, sizeof *both);
  if (!both) {
    fprintf(stderr, "rank %d has no memory for its band; use more ranks or a smaller grid\n", rank);
    return MPI_Abort(MPI_COMM_WORLD, 1);
  }
  for (long row = 1; row <= band.rows; ++row) {
    for (long column = 1; column <= side; ++column)
      both[row * band.width + column] = wave(&band, row, column);
  }

  double* grids[2] = {both, both + cells};
  MPI_Barrier(MPI_COMM_WORLD);
  const double began = MPI_Wtime();
  for (long done = 0; done < steps; ++done) {
    exchangeHalos(&band, grids[done % 2]);
    step(&band, grids[done % 2], grids[1 - done % 2]);
  }
  const double seconds = MPI_Wtime() - began;

  const double error = largestError(&band, grids[steps % 2], steps);
  const int right = error < 1e-9;
  if (rank == 0) {
    printf("heat: %ld x %ld points, %ld steps, %d ranks: %.3f s, largest error %.1e: %s\n", side, side, steps,
           size, seconds, error, right ? "ok" : "WRONG");
  }
  free(both);
  MPI_Finalize();
  return !right;
}
