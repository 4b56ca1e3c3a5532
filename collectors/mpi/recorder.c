#include "collectors/mpi/recorder.h"

#include "collectors/channel/writer.h"
#include "collectors/mpi/linking.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define BUCKET_COUNT 251

/* libftrace knows which function is running even where the compiler has inlined it. */
extern void *ftrace_current_function(void) __attribute__((weak, visibility("default")));

struct site {
	struct site *next;
	const void *address, *function;
	struct mpi_site_record *record;
	struct pace pace;
};

struct thread_sites {
	struct site *buckets[BUCKET_COUNT];
};

static struct {
	pthread_once_t once;
	struct mpi_channel *channel;
	const struct adapter *adapter; /* NULL if nothing is measured */
	pthread_key_t thread_sites;
} recorder = {.once = PTHREAD_ONCE_INIT};

static void free_thread_sites(void *value)
{
	struct thread_sites *sites = value;

	for (size_t i = 0; i < BUCKET_COUNT; i++)
		for (struct site *site = sites->buckets[i], *next; site; site = next) {
			next = site->next;
			free(site);
		}
	free(sites);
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

const struct adapter *recorder_adapter(void)
{
	return recorder.adapter;
}

static struct thread_sites *own_sites(void)
{
	struct thread_sites *sites = pthread_getspecific(recorder.thread_sites);

	if (!sites && (sites = calloc(1, sizeof(*sites))) && pthread_setspecific(recorder.thread_sites, sites)) {
		free(sites);
		return NULL;
	}
	return sites;
}

static struct site *add_site(struct site **bucket, const void *address, const void *function)
{
	uint64_t index = recorder.channel->sites_wanted++;
	struct site *site = index < MPI_SITE_LIMIT ? malloc(sizeof(*site)) : NULL;

	if (!site)
		return NULL;
	*site = (struct site){*bucket, address, function, &recorder.channel->sites[index], {0}};
	site->record->function = (uintptr_t)function;
	site->record->tid = gettid();
	site->record->address = (uintptr_t)address;
	return *bucket = site;
}

struct site *recorder_site(const void *return_address)
{
	pthread_once(&recorder.once, start_recording);
	struct thread_sites *sites = recorder.adapter ? own_sites() : NULL;
	if (!sites)
		return NULL;

	const void *function = ftrace_current_function ? ftrace_current_function() : NULL;
	struct site **bucket = &sites->buckets[(uintptr_t)return_address % BUCKET_COUNT];
	for (struct site *site = *bucket; site; site = site->next)
		if (site->address == return_address && site->function == function)
			return site;
	return add_site(bucket, return_address, function);
}

struct mpi_site_record *site_record(const struct site *site)
{
	return site->record;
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

void site_leave(struct site *site, const struct timing *timing, struct outcome outcome)
{
	struct mpi_site_record *record = site->record;
	uint64_t duration = nanoseconds_now() - timing->entered;
	uint64_t allowance = transfer_allowance(&site->pace, outcome, duration, timing->polling);
	uint64_t transfer = MIN(duration, allowance);

	store(&record->entered, 0);
	store(&record->idle_after, allowance);
	add(&record->time, duration);
	add(&record->idle, duration - transfer);
	if (allowance != NEVER_IDLE)
		add(&record->unsure, transfer);
}
