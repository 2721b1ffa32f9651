// One point of a parameter sweep: how far a ball flies, against the air, when it is thrown at a given angle.
//   sweep DEGREES
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  char* end = NULL;
  const double degrees = argc == 2 ? strtod(argv[1], &end) : 0;
  if (!(degrees > 0 && degrees < 90) || *end != '\0') {
    fprintf(stderr, "usage: sweep DEGREES, between 0 and 90\n");
    return 2;
  }
  // Metres and seconds.
  const double speed = 40;
  const double gravity = 9.81;
  const double drag = 0.01;
  const double tick = 1e-5;

  double x = 0;
  double y = 0;
  double vx = speed * cos(degrees * M_PI / 180);
  double vy = speed * sin(degrees * M_PI / 180);
  while (y >= 0) {
    const double braking = drag * hypot(vx, vy);
    vx -= braking * vx * tick;
    vy -= (gravity + braking * vy) * tick;
    x += vx * tick;
    y += vy * tick;
  }
  printf("%g degrees: %.2f m\n", degrees, x);
  return 0;
}
