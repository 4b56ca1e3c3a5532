#include "runtime/mpi/recorder.h"

#include "runtime/mpi/linking.h"
#include "runtime/shared/channel_writer.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

PER_THREAD struct thread_sites *own_sites;

static struct {
	pthread_once_t once;
	struct mpi_channel *channel;
	const struct adapter *adapter; /* NULL if nothing is measured */
	pthread_key_t thread_sites;
	atomic_bool has_thread;
} recorder = {.once = PTHREAD_ONCE_INIT};

static void free_thread_sites(void *value)
{
	struct thread_sites *sites = value;

	for (size_t i = 0; i < BUCKET_COUNT; i++)
		for (struct site *site = sites->buckets[i], *next; site; site = next) {
			next = site->next;
			free(site->statuses);
			free(site);
		}
	free(sites);
	own_sites = NULL;
}

static void describe_process(struct mpi_process_record *process)
{
	const void *landmark = find_hidden(MPI_LANDMARK);

	recorder.adapter = load_adapter(landmark);
	if (recorder.adapter)
		recorder.adapter->identify(process);
	process->measured = recorder.adapter != NULL;
	snprintf(process->library, sizeof(process->library), "%s", library_name(landmark));
	prctl(PR_GET_NAME, process->name);
}

static void start_recording(void)
{
	int programs_errno = errno;
	struct channel_writer writer;

	if (!pthread_key_create(&recorder.thread_sites, free_thread_sites) &&
	    channel_writer_init(&writer, CHANNEL_OF_MPI, sizeof(struct mpi_channel))) {
		recorder.channel = (struct mpi_channel *)writer.header;
		describe_process(&recorder.channel->process);
		recorder.channel->ready = 1;
		channel_writer_offer(&writer);
	}
	errno = programs_errno;
}

static bool make_own_sites(void)
{
	struct thread_sites *sites = calloc(1, sizeof(*sites));

	if (atomic_exchange(&recorder.has_thread, true))
		recorder.adapter->expect_threads();
	if (sites && !pthread_setspecific(recorder.thread_sites, sites))
		own_sites = sites;
	else
		free(sites);
	return own_sites;
}

struct site *recorder_add_site(const void *return_address, const void *function)
{
	pthread_once(&recorder.once, start_recording);
	if (!recorder.adapter || (!own_sites && !make_own_sites()))
		return NULL;

	uint64_t index = recorder.channel->sites_wanted++;
	struct site *site = index < MPI_SITE_LIMIT ? malloc(sizeof(*site)) : NULL, **bucket = bucket_of(return_address);
	if (!site)
		return NULL;
	*site = (struct site){*bucket,
			      return_address,
			      function,
			      recorder.adapter,
			      &recorder.channel->sites[index],
			      .layout = recorder.adapter->layout};
	site->record->function = (uintptr_t)function;
	site->record->tid = (pid_t)syscall(SYS_gettid);
	site->record->address = (uintptr_t)return_address;
	return *bucket = site;
}

uint64_t nanoseconds_now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void store(_Atomic uint64_t *field, uint64_t value)
{
	atomic_store_explicit(field, value, memory_order_release);
}

/* With one writer, this needs no locked instruction. */
static void add(_Atomic uint64_t *field, uint64_t amount)
{
	store(field, atomic_load_explicit(field, memory_order_relaxed) + amount);
}

struct timing site_enter(struct site *site)
{
	struct timing timing = {.entered = nanoseconds_now()};

	store(&site->record->entered, timing.entered);
	return timing;
}

inline void site_book(struct site *site, struct spent spent)
{
	struct mpi_site_record *record = site->record;

	add(&record->time, spent.time);
	add(&record->idle, spent.idle);
	add(&record->unsure, spent.unsure);
	add(&record->bias_bound, spent.bias_bound);
}

void site_leave(struct site *site, const struct timing *timing, struct outcome outcome)
{
	uint64_t duration = nanoseconds_now() - timing->entered;
	uint64_t allowance = transfer_allowance(&site->pace, outcome, duration, timing->polling);

	store(&site->record->entered, 0);
	store(&site->record->idle_after, allowance);
	site_book(site, spent_in_call(duration, allowance));
}
