/* Libraries that experts have tuned, on sizes that suit them. Usage: tuned SECONDS [PREFIX...] */
#include "tests/workloads/causes/turns.h"

#include <cblas.h>
#include <fftw3.h>

#define SIDE 400
#define POINTS 4096

struct data {
	double *a, *b, *c;
	fftw_plan plans[3];
};

static void blas_dgemm(struct data *data)
{
	cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, data->a, SIDE, data->b, SIDE, 0,
		    data->c, SIDE);
}

static void blas_dsyrk(struct data *data)
{
	cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, SIDE, SIDE, 1, data->a, SIDE, 0, data->c, SIDE);
}

static void blas_dgemv(struct data *data)
{
	cblas_dgemv(CblasColMajor, CblasNoTrans, SIDE, SIDE, 1, data->a, SIDE, data->b, 1, 0, data->c, 1);
}

static void blas_ddot(struct data *data)
{
	data->c[0] = cblas_ddot(POINTS, data->a, 1, data->b, 1);
}

static void fftw_complex_1d(struct data *data)
{
	fftw_execute(data->plans[0]);
}

static void fftw_real_1d(struct data *data)
{
	fftw_execute(data->plans[1]);
}

static void fftw_complex_2d(struct data *data)
{
	fftw_execute(data->plans[2]);
}

/* FFTW's planner takes one thread at a time, and overwrites the arrays. */
static struct data *prepare(int thread)
{
	static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;
	struct data *data = malloc(sizeof(*data));
	uint64_t random = thread;

	*data = (struct data){fftw_alloc_real(SIDE * SIDE), fftw_alloc_real(SIDE * SIDE), fftw_alloc_real(SIDE * SIDE)};
	fftw_complex *in = (fftw_complex *)data->a, *out = (fftw_complex *)data->c;
	pthread_mutex_lock(&planning);
	data->plans[0] = fftw_plan_dft_1d(POINTS, in, out, FFTW_FORWARD, FFTW_MEASURE);
	data->plans[1] = fftw_plan_dft_r2c_1d(POINTS, data->a, out, FFTW_MEASURE);
	data->plans[2] = fftw_plan_dft_2d(256, 256, in, out, FFTW_FORWARD, FFTW_MEASURE);
	pthread_mutex_unlock(&planning);
	for (int i = 0; i < SIDE * SIDE; i++)
		data->a[i] = data->b[i] = next_random(&random) * 1e-9;
	return data;
}

int main(int argc, char **argv)
{
	struct kernel kernels[] = {{"blas_dgemm", .run = blas_dgemm},		{"blas_dsyrk", .run = blas_dsyrk},
				   {"blas_dgemv", .run = blas_dgemv},		{"blas_ddot", .run = blas_ddot},
				   {"fftw_complex_1d", .run = fftw_complex_1d}, {"fftw_real_1d", .run = fftw_real_1d},
				   {"fftw_complex_2d", .run = fftw_complex_2d}};

	return run_in_turns(argc, argv, (struct turns){kernels, sizeof(kernels) / sizeof(*kernels), prepare});
}
