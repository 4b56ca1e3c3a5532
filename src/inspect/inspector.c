#include "inspect/inspector.h"

#include "base/clock.h"
#include "inspect/lister.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <utlist.h>

/* For how long the last file's debug information, which can be large, is kept for the next inspection. */
#define LINGER_SECONDS 30

struct inspection {
	struct inspector *inspector;
	struct query *query;
	struct listing *listing;
	bool ended;
	struct inspection *next; /* in the queue */
};

/* The lock guards these fields and those of its inspections. Of the owner and the thread, the last to go frees it. */
struct inspector {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct inspection *queue; /* the first stays in it while it is being read */
	int finished;
	bool live, has_thread, destroyed;
};

struct inspector *inspector_create(bool live)
{
	struct inspector *inspector = allocate(sizeof(*inspector));

	*inspector = (struct inspector){.lock = PTHREAD_MUTEX_INITIALIZER,
					.changed = PTHREAD_COND_INITIALIZER,
					.finished = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
					.live = live};
	return inspector;
}

static void unlock_or_free(struct inspector *inspector)
{
	bool last = inspector->destroyed && !inspector->has_thread;

	pthread_mutex_unlock(&inspector->lock);
	if (!last)
		return;
	cleanup_close(&inspector->finished);
	free(inspector);
}

void inspector_destroy(struct inspector *inspector)
{
	pthread_mutex_lock(&inspector->lock);
	inspector->destroyed = true;
	pthread_cond_signal(&inspector->changed);
	unlock_or_free(inspector);
}

int inspector_descriptor(const struct inspector *inspector)
{
	return inspector->finished;
}

void inspector_acknowledge(struct inspector *inspector)
{
	eventfd_read(inspector->finished, &(eventfd_t){0});
}

static void inspection_free(struct inspection *inspection)
{
	query_destroy(inspection->query);
	listing_destroy(inspection->listing);
	free(inspection);
}

/* With the lock held, which it gives up meanwhile. */
static void serve_first(struct inspector *inspector, struct module_file **module)
{
	struct inspection *inspection = inspector->queue;

	if (!inspection->ended) {
		pthread_mutex_unlock(&inspector->lock);
		struct listing *listing = lister_read(inspection->query, module);
		pthread_mutex_lock(&inspector->lock);
		inspection->listing = listing;
	}
	inspector->queue = inspection->next;
	if (inspection->ended)
		inspection_free(inspection);
	else
		eventfd_write(inspector->finished, 1);
}

static bool wait_for_work(struct inspector *inspector)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += LINGER_SECONDS;
	while (!inspector->queue && !inspector->destroyed)
		if (pthread_cond_clockwait(&inspector->changed, &inspector->lock, CLOCK_MONOTONIC, &until))
			break;
	return inspector->queue;
}

static void *serve(void *argument)
{
	struct inspector *inspector = argument;
	struct module_file *module = NULL;

	pthread_detach(pthread_self());
	pthread_mutex_lock(&inspector->lock);
	while (wait_for_work(inspector))
		serve_first(inspector, &module);
	inspector->has_thread = false;
	unlock_or_free(inspector);
	module_file_destroy(module);
	return NULL;
}

static struct inspection *enqueue(struct inspector *inspector, struct query *query)
{
	struct inspection *inspection = allocate(sizeof(*inspection));

	*inspection = (struct inspection){.inspector = inspector, .query = query};
	pthread_mutex_lock(&inspector->lock);
	if (!inspector->has_thread)
		inspector->has_thread = !pthread_create(&(pthread_t){0}, NULL, serve, inspector);
	if (inspector->has_thread) {
		LL_APPEND(inspector->queue, inspection);
	} else {
		inspection->listing = allocate(sizeof(*inspection->listing));
		listing_complain(inspection->listing, "Cannot start a thread to read the code; raise `ulimit -u`.");
	}
	pthread_cond_signal(&inspector->changed);
	pthread_mutex_unlock(&inspector->lock);
	return inspection;
}

struct inspection *inspection_begin(struct inspector *inspector, const struct profile *profile,
				    const struct function *function)
{
	return enqueue(inspector, query_create(profile, function, inspector->live));
}

struct inspection *inspection_of_loop(struct inspector *inspector, const struct profile *profile,
				      const struct loop *loop)
{
	return enqueue(inspector, query_of_loop(profile, loop, inspector->live));
}

void inspection_end(struct inspection *inspection)
{
	if (!inspection)
		return;
	struct inspector *inspector = inspection->inspector;

	pthread_mutex_lock(&inspector->lock);
	bool finished = inspection->listing;
	inspection->ended = true;
	pthread_mutex_unlock(&inspector->lock);
	if (finished)
		inspection_free(inspection);
}

const struct listing *inspection_listing(struct inspection *inspection)
{
	pthread_mutex_lock(&inspection->inspector->lock);
	const struct listing *listing = inspection->listing;
	pthread_mutex_unlock(&inspection->inspector->lock);
	return listing;
}

const struct function *inspection_function(const struct inspection *inspection, const struct profile *profile)
{
	return profile_find_function(profile, inspection->query->function, inspection->query->module);
}

const char *inspection_name(const struct inspection *inspection)
{
	return inspection->query->function;
}

const char *inspection_module(const struct inspection *inspection)
{
	return inspection->query->module;
}

const struct listing *inspector_wait(struct inspector *inspector, struct inspection *inspection, double deadline)
{
	while (!inspection_listing(inspection) && clock_now() < deadline) {
		poll(&(struct pollfd){.fd = inspector_descriptor(inspector), .events = POLLIN}, 1,
		     clock_timeout(deadline));
		inspector_acknowledge(inspector);
	}
	return inspection_listing(inspection);
}
