/* As planted.c, but of other kinds of code. No rule or threshold was chosen with these in view. */
#include "tests/workloads/causes/turns.h"

#define SIDE 256
#define NODES 400000
#define KEYS 200000
#define SMALL 1024
#define BINS 16
#define CELLS (5 << 20)

struct node {
	struct node *next;
	long value, others[6];
};

struct data {
	int thread;
	double *a, *b, *c, *x, *y, result;
	struct node *shuffled, *in_order;
	uint32_t *keys, *kept, modulus;
};

static struct {
	volatile double sum;
	volatile long count;
} statistics[THREADS] __attribute__((aligned(64))), padded_statistics[THREADS][8] __attribute__((aligned(64)));
static _Atomic int bins[BINS];

static KERNEL product(struct data *data)
{
	const double *restrict a = data->a, *restrict b = data->b;
	double *restrict c = data->c;

	for (int i = 0; i < SIDE / 8; i++)
		for (int j = 0; j < SIDE; j++) {
			double sum = 0;

			for (int k = 0; k < 4 * SIDE; k++) /* product: strided_access */
				sum += a[i * 4 * SIDE + k] * b[k * SIDE + j];
			c[i * SIDE + j] = sum;
			__asm__ volatile("" ::: "memory");
		}
}

static KERNEL product_mended(struct data *data)
{
	const double *restrict a = data->a, *restrict b = data->b;
	double *restrict c = data->c;

	for (int i = 0; i < SIDE / 8; i++)
		for (int k = 0; k < 4 * SIDE; k++)
			for (int j = 0; j < SIDE; j++)
				c[i * SIDE + j] += a[i * 4 * SIDE + k] * b[k * SIDE + j];
}

static KERNEL walk(struct data *data)
{
	struct node *node = data->shuffled;
	long sum = 0;

	for (int i = 0; i < NODES / 8; i++, node = node->next) /* walk: random_access */
		sum += node->value;
	data->shuffled = node;
	data->result = sum;
}

static KERNEL walk_mended(struct data *data)
{
	struct node *node = data->in_order;
	long sum = 0;

	for (int i = 0; i < NODES / 8; i++, node = node->next)
		sum += node->value;
	data->in_order = node;
	data->result = sum;
}

static KERNEL sweeps(struct data *data)
{
	double *restrict x = data->x, *restrict y = data->y;

	for (int sweep = 0; sweep < 2; sweep++) {
		for (int i = 0; i < CELLS; i++) /* sweeps: bandwidth */
			y[i] += 0.5 * x[i];
		__asm__ volatile("" ::: "memory");
	}
}

static KERNEL sweeps_mended(struct data *data)
{
	for (double *x = data->x, *y = data->y; x < data->x + CELLS; x += SMALL, y += SMALL)
		for (int sweep = 0; sweep < 2; sweep++) {
#pragma omp simd
			for (int i = 0; i < SMALL; i++)
				y[i] += 0.5 * x[i];
			__asm__ volatile("" ::: "memory");
		}
}

static KERNEL tally(struct data *data)
{
	__auto_type own = &statistics[data->thread];
	const uint32_t *keys = data->keys;

	for (int i = 0; i < KEYS; i++) { /* tally: false_sharing */
		own->sum += keys[i];
		own->count++;
	}
}

static KERNEL tally_mended(struct data *data)
{
	__auto_type own = padded_statistics[data->thread];
	const uint32_t *keys = data->keys;

	for (int i = 0; i < KEYS; i++) {
		own->sum += keys[i];
		own->count++;
	}
}

static KERNEL histogram(struct data *data)
{
	const uint32_t *keys = data->keys;

	for (int i = 0; i < KEYS; i++) /* histogram: true_sharing */
		bins[keys[i] % BINS]++;
}

static KERNEL histogram_mended(struct data *data)
{
	const uint32_t *keys = data->keys;
	int own[BINS] = {0};

	for (int i = 0; i < KEYS; i++)
		own[keys[i] % BINS]++;
	for (int bin = 0; bin < BINS; bin++)
		bins[bin] += own[bin];
}

static KERNEL sieve(struct data *data)
{
	const uint32_t *keys = data->keys;
	uint32_t *kept = data->kept;

	for (int i = 0; i < KEYS; i++) /* sieve: branch_misses */
		if (keys[i] % 4 == 0)
			*kept++ = keys[i];
}

static KERNEL sieve_mended(struct data *data)
{
	const uint32_t *keys = data->keys;
	uint32_t *kept = data->kept;

	for (int i = 0; i < KEYS; i++) {
		*kept = keys[i];
		kept += keys[i] % 4 == 0;
	}
}

static KERNEL variance(struct data *data)
{
	const double *a = data->a;
	double squares = 0;

	REPEATED
	for (int i = 0; i < SMALL; i++) /* variance: dependency_chain */
		squares += (a[i] - 0.5) * (a[i] - 0.5);
	data->result = squares;
}

static KERNEL variance_mended(struct data *data)
{
	const double *a = data->a;
	double squares = 0;

	REPEATED
	{
#pragma omp simd reduction(+ : squares)
		for (int i = 0; i < SMALL; i++)
			squares += (a[i] - 0.5) * (a[i] - 0.5);
	}
	data->result = squares;
}

static KERNEL buckets(struct data *data)
{
	const uint32_t *restrict keys = data->keys, modulus = data->modulus;
	uint32_t *restrict kept = data->kept;

	REPEATED
	for (int i = 0; i < SMALL; i++) /* buckets: divides */
		kept[i] = keys[i] % modulus;
}

static KERNEL buckets_mended(struct data *data)
{
	const uint32_t *restrict keys = data->keys;
	uint32_t *restrict kept = data->kept;

	REPEATED
	for (int i = 0; i < SMALL; i++)
		kept[i] = keys[i] % 1009;
}

/* The multiplier gives one cycle through every node. */
static struct node *linked(size_t multiplier)
{
	const size_t count = 1 << 19;
	struct node *nodes = filled(count, sizeof(*nodes));

	for (size_t i = 0; i < count; i++)
		nodes[i].next = &nodes[(i * multiplier + 1) % count];
	return nodes;
}

static struct data *prepare(int thread)
{
	struct data *data = filled(1, sizeof(*data));
	uint64_t random = thread;

	*data = (struct data){thread,
			      .a = filled(SIDE * SIDE, sizeof(double)),
			      .b = filled(4 * SIDE * SIDE, sizeof(double)),
			      .c = filled(SIDE * SIDE, sizeof(double)),
			      .x = filled(CELLS, sizeof(double)),
			      .y = filled(CELLS, sizeof(double)),
			      .shuffled = linked(1664525),
			      .in_order = linked(1),
			      .keys = filled(KEYS, sizeof(uint32_t)),
			      .kept = filled(KEYS, sizeof(uint32_t)),
			      .modulus = 1009};
	for (int i = 0; i < KEYS; i++)
		data->keys[i] = next_random(&random);
	return data;
}

int main(int argc, char **argv)
{
	struct kernel kernels[] = {PAIR(product),   PAIR(walk),	 PAIR(sweeps),	 PAIR(tally),
				   PAIR(histogram), PAIR(sieve), PAIR(variance), PAIR(buckets)};

	return run_in_turns(argc, argv, (struct turns){kernels, sizeof(kernels) / sizeof(*kernels), prepare});
}
