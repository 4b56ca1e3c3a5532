/* Heat spreading through a plate. It is slow on purpose: docs/tutorial.md makes it fast. Usage: heat [STEPS] */
#include <stdio.h>
#include <stdlib.h>

#define SIZE 1024

typedef float plate[SIZE][SIZE];

static float around(plate old, int y, int x)
{
	return old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1];
}

__attribute__((noinline)) static void spread(plate new, plate old, float inertia)
{
	for (int x = 1; x < SIZE - 1; x++)
		for (int y = 1; y < SIZE - 1; y++)
			new[y][x] = (inertia * old[y][x] + around(old, y, x)) / (inertia + 4);
}

int main(int argc, char **argv)
{
	static plate plates[2];
	long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 500;

	for (int y = 0; y < SIZE; y++)
		for (int x = 0; x < SIZE; x++)
			plates[0][y][x] = plates[1][y][x] = y ? 20 : 100;
	for (long step = 0; step < steps; step++)
		spread(plates[(step + 1) % 2], plates[step % 2], 4);
	printf("%.3f degrees near the hot edge\n", plates[steps % 2][10][SIZE / 2]);
	return 0;
}
