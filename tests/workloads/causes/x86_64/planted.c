/*
 * A loop for each cause, and a mended twin that does the same work. A comment on the loop's line names its kernel and
 * its cause. Those whose fault is in their flags are compiled apart, with -DAPART=name, and are otherwise left out.
 */
#include "tests/workloads/causes/turns.h"

#include <math.h>
#include <pmmintrin.h>

#define SMALL 1000 /* fits the first-level cache */
#define SIDE 1500
#define BODIES 300000
#define HUGE (12 << 20) /* floats: 48 MB */
#define BLOCK 4096
#define PICKS 200000
#define CHANNELS 8

struct body {
	double position[3], velocity[3], charge, others[9];
};

struct data {
	int thread;
	float *matrix, *huge, *tiny, *singles[3];
	double *small[8], *charges, result, factor;
	struct body *bodies;
	uint32_t *picks, *sorted_picks;
	unsigned char *coins;
};

#ifdef APART
KERNEL APART(struct data *data);
KERNEL APART(struct data *data)
{
	const double *restrict in = data->small[0];
	double *restrict out = data->small[1];

	REPEATED
#ifdef CALLS_EXP
	for (int i = 0; i < SMALL; i++) /* exponential: math_calls */
		out[i] = exp(-in[i]);
#else
	for (int i = 0; i < SMALL; i++) /* debug_build: unoptimised */ /* baseline_build: narrow_vectors */
		out[i] = ((in[i] * 0.3 + 0.2) * in[i] + 0.7) * in[i] + 1;
#endif
}
#else
__attribute__((weak)) void exponential(struct data *data), exponential_mended(struct data *data);
__attribute__((weak)) void debug_build(struct data *data), debug_build_mended(struct data *data);
__attribute__((weak)) void baseline_build(struct data *data), baseline_build_mended(struct data *data);

static volatile long counters[THREADS], padded_counters[THREADS][16];
static _Atomic long total;

static KERNEL columns(struct data *data)
{
	float *matrix = data->matrix;

	for (int column = 0; column < SIDE; column += 4) {
		for (int row = 0; row < SIDE; row++) /* columns: strided_access */
			matrix[row * SIDE + column * 67 % SIDE] += 1;
		__asm__ volatile("" ::: "memory");
	}
}

static KERNEL columns_mended(struct data *data)
{
	float *matrix = data->matrix;

	for (int row = 0; row < SIDE; row += 4)
		for (int column = 0; column < SIDE; column++)
			matrix[row * SIDE + column] += 1;
}

static KERNEL structures(struct data *data)
{
	struct body *bodies = data->bodies;

	for (int i = 0; i < BODIES; i++) /* structures: strided_access */
		bodies[i].charge += 1;
}

static KERNEL structures_mended(struct data *data)
{
	double *charges = data->charges;

	for (int i = 0; i < BODIES; i++)
		charges[i] += 1;
}

static KERNEL lookups(struct data *data)
{
	const uint32_t *picks = data->picks;
	float *huge = data->huge;

	for (int i = 0; i < PICKS; i++) /* lookups: random_access */
		huge[picks[i]] += 1;
}

static KERNEL lookups_mended(struct data *data)
{
	const uint32_t *picks = data->sorted_picks;
	float *huge = data->huge;

	for (int i = 0; i < PICKS; i++)
		huge[picks[i]] += 1;
}

static KERNEL passes(struct data *data)
{
	float *huge = data->huge;

	for (int pass = 0; pass < 3; pass++) {
		for (int i = 0; i < HUGE; i++) /* passes: bandwidth */
			huge[i] = huge[i] * 0.5f + 1;
		__asm__ volatile("" ::: "memory");
	}
}

static KERNEL passes_mended(struct data *data)
{
	for (float *huge = data->huge, *end = huge + HUGE; huge < end; huge += BLOCK)
		for (int pass = 0; pass < 3; pass++) {
			for (int i = 0; i < BLOCK; i++)
				huge[i] = huge[i] * 0.5f + 1;
			__asm__ volatile("" ::: "memory");
		}
}

static KERNEL neighbours(struct data *data)
{
	volatile long *counter = &counters[data->thread];

	for (int i = 0; i < 50000; i++) /* neighbours: false_sharing */
		__atomic_fetch_add(counter, i, __ATOMIC_RELAXED);
}

static KERNEL neighbours_mended(struct data *data)
{
	volatile long *counter = padded_counters[data->thread];

	for (int i = 0; i < 50000; i++)
		__atomic_fetch_add(counter, i, __ATOMIC_RELAXED);
}

static KERNEL one_total(struct data *data)
{
	const unsigned char *coins = data->coins;

	for (int i = 0; i < 50000; i++) /* one_total: true_sharing */
		total += coins[i];
}

static KERNEL one_total_mended(struct data *data)
{
	long own = 0;

	for (int i = 0; i < 50000; i++)
		own += data->coins[i];
	total += own;
}

static KERNEL tosses(struct data *data)
{
	const unsigned char *coins = data->coins;
	long heads = 0;

	for (int i = 0; i < PICKS; i++) /* tosses: branch_misses */
		if (coins[i] & 1) {
			heads += i;
			__asm__ volatile("");
		}
	data->result = heads;
}

static KERNEL tosses_mended(struct data *data)
{
	const unsigned char *coins = data->coins;
	long heads = 0;

	for (int i = 0; i < PICKS; i++)
		heads += i & -(coins[i] & 1);
	data->result = heads;
}

static KERNEL dot(struct data *data)
{
	const float *a = data->singles[0], *b = data->singles[1];
	float sum = 0;

	REPEATED
	for (int i = 0; i < SMALL; i++) /* dot: dependency_chain */
		sum += a[i] * b[i];
	data->result = sum;
}

static KERNEL dot_mended(struct data *data)
{
	const float *a = data->singles[0], *b = data->singles[1];
	float sum = 0;

	REPEATED
	{
#pragma omp simd reduction(+ : sum)
		for (int i = 0; i < SMALL; i++)
			sum += a[i] * b[i];
	}
	data->result = sum;
}

static KERNEL filter(struct data *data)
{
	const float *in = data->singles[0];
	float *out = data->singles[2], state = 0;

	REPEATED
	for (int i = 0; i < SMALL; i++) /* filter: dependency_chain */
		out[i] = state = state * 0.9f + in[i];
}

static KERNEL filter_mended(struct data *data)
{
	typedef float channels __attribute__((vector_size(CHANNELS * sizeof(float)), aligned(4), may_alias));
	const channels *in = (channels *)data->singles[0];
	channels *out = (channels *)data->singles[2], state = {0};

	REPEATED
	for (int i = 0; i < SMALL / CHANNELS; i++)
		out[i] = state = state * 0.9f + in[i];
}

/* The stores may change the pointers and the factor, for all that the compiler knows. */
#define MIX(at, i)                                                                                                     \
	(at)[2][i] = (at)[0][i] * *factor + (at)[1][i], (at)[3][i] = (at)[4][i] * *factor - (at)[5][i],                \
	(at)[6][i] = (at)[7][i] * *factor + (at)[0][i]

static KERNEL mix(struct data *data)
{
	double *const *small = data->small;
	const double *factor = &data->factor;

	REPEATED
	for (int i = 0; i < SMALL / 2; i++) /* mix: aliasing */
		MIX(small, i);
}

static KERNEL mix_mended(struct data *data)
{
	double *small[8];
	const double *factor = &(double){data->factor};

	memcpy(small, data->small, sizeof(small));
	REPEATED
	{
#pragma omp simd
		for (int i = 0; i < SMALL / 2; i++)
			MIX(small, i);
	}
}

/* Some processors are slowed only in dividing. */
static KERNEL fading(struct data *data)
{
	const float *restrict tiny = data->tiny, *restrict by = data->singles[0];
	float *restrict out = data->singles[2];

	REPEATED
	for (int i = 0; i < SMALL; i++) /* fading: denormals */
		out[i] = tiny[i] / by[i] * 0.5f;
}

static KERNEL fading_mended(struct data *data)
{
	const float *restrict tiny = data->tiny, *restrict by = data->singles[0];
	float *restrict out = data->singles[2];
	unsigned status = _mm_getcsr();

	_mm_setcsr(status | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
	REPEATED
	for (int i = 0; i < SMALL; i++)
		out[i] = tiny[i] / by[i] * 0.5f;
	_mm_setcsr(status);
}

static KERNEL scaling(struct data *data)
{
	const double *restrict in = data->small[0], by = data->factor;
	double *restrict out = data->small[2];

	REPEATED
	for (int i = 0; i < SMALL; i++) /* scaling: divides */
		out[i] = in[i] / by;
}

static KERNEL scaling_mended(struct data *data)
{
	const double *restrict in = data->small[0], by = 1 / data->factor;
	double *restrict out = data->small[2];

	REPEATED
	for (int i = 0; i < SMALL; i++)
		out[i] = in[i] * by;
}

static struct data *prepare(int thread)
{
	struct data *data = filled(1, sizeof(*data));
	uint64_t random = thread;

	*data = (struct data){thread,
			      .factor = 0.3,
			      .matrix = filled(SIDE * SIDE, sizeof(float)),
			      .huge = filled(HUGE, sizeof(float)),
			      .tiny = filled(SMALL, sizeof(float)),
			      .bodies = filled(BODIES, sizeof(struct body)),
			      .charges = filled(BODIES, sizeof(double)),
			      .picks = filled(PICKS, sizeof(uint32_t)),
			      .sorted_picks = filled(PICKS, sizeof(uint32_t)),
			      .coins = filled(PICKS, 1)};
	for (int i = 0; i < PICKS; i++) {
		data->picks[i] = next_random(&random) % HUGE;
		data->sorted_picks[i] = i;
		data->coins[i] = next_random(&random);
	}
	for (int array = 0; array < 8; array++) {
		data->small[array] = filled(SMALL, sizeof(double));
		for (int i = 0; i < SMALL; i++)
			data->small[array][i] = 1 + i * 1e-3;
	}
	for (int array = 0; array < 3; array++) {
		data->singles[array] = filled(SMALL, sizeof(float));
		for (int i = 0; i < SMALL; i++) {
			data->singles[array][i] = 1 + i * 1e-3f;
			data->tiny[i] = 1e-40f;
		}
	}
	return data;
}

int main(int argc, char **argv)
{
	struct kernel kernels[] = {PAIR(columns),     PAIR(structures),	 PAIR(lookups),	      PAIR(passes),
				   PAIR(neighbours),  PAIR(one_total),	 PAIR(tosses),	      PAIR(dot),
				   PAIR(filter),      PAIR(mix),	 PAIR(fading),	      PAIR(scaling),
				   PAIR(exponential), PAIR(debug_build), PAIR(baseline_build)};

	return run_in_turns(argc, argv, (struct turns){kernels, sizeof(kernels) / sizeof(*kernels), prepare});
}
#endif
