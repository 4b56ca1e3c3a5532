#include "collectors/waits/running_look.h"

#include "base/clock.h"
#include "procfs/pagemap.h"
#include "procfs/process_memory.h"

#include <math.h>
#include <sched.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define FIRST_SEARCH_BYTES (32 << 10)
#define MOST_BYTES (2 << 20)
#define MARGIN_BYTES (8 << 10)
/* The window shrinks once so many looks have had no use for its lowest part. */
#define LOOKS_TO_SHRINK 200
/* After so many may have missed a function with a large frame, all the stack is read. */
#define BLIND_LOOKS 3
#define REREAD_BYTES (32 << 10)
/* Between the two clocks. */
#define SLACK_SECONDS 10e-6
#define LONGEST_STAY_SECONDS 400e-6
/* The resident size is rough, and all threads change it; but a step of this many pages is a huge one. */
#define HUGE_PAGES 256

long onlooker_sleeps(void)
{
	struct rusage usage;

	return process_memory_is_delegated() || getrusage(RUSAGE_THREAD, &usage) ? 0 : usage.ru_nvcsw;
}

struct onlooker onlooker_now(struct thread_files *own_files, double due, double woke_at, bool on_time)
{
	struct sched_file own = {NAN};

	own_files->pid = getpid();
	own_files->tid = gettid();
	/* This has the scheduler charge the thread, which ties its clock to the other. */
	clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	double since_due = clock_now() - due;

	thread_files_sched(own_files, &own);
	return (struct onlooker){woke_at, own.charged_at - since_due, sched_getcpu(), on_time};
}

/* Passes over a guard page, and over what the stack has yet to grow into. */
static struct stack_bytes read_up_to(pid_t tid, uint64_t low, uint64_t high)
{
	unsigned char *bytes = reallocate(NULL, high - low, 1);

	for (unsigned failures = 0; low < high; failures++) {
		ssize_t size = process_memory_read(tid, low, bytes, high - low);

		if (size == (ssize_t)(high - low))
			return (struct stack_bytes){low, bytes, size};
		/* The margin is gone through page by page, as the innermost frame lies just above it. */
		low += MAX(0, size) +
		       (failures <= MARGIN_BYTES / PAGE_BYTES ? PAGE_BYTES : roundup((high - low) / 4 + 1, PAGE_BYTES));
		low -= low % PAGE_BYTES;
	}
	return (struct stack_bytes){.bytes = bytes};
}

/* How far below `high` the thread has ever written to its stack, as far as MOST_BYTES. */
static uint64_t used_bytes(struct thread_id id, uint64_t high)
{
	uint64_t flags[MOST_BYTES / PAGE_BYTES], page = (uint64_t)getpagesize();
	size_t count = MOST_BYTES / page, unused = 0;
	AUTO_CLOSE int pagemap = pagemap_open(id.pid, id.tid);

	if (high < MOST_BYTES || !pagemap_read(pagemap, high - MOST_BYTES, flags, count))
		return 0;
	while (unused < count && !page_is_private(flags[unused]))
		unused++;
	return (count - unused) * page + high % page;
}

static struct stack_bytes read_window(const struct running_look *look, struct stack_window *window)
{
	uint64_t top = look->id.tid == look->id.pid ? look->stat.stack_start : outside_stack_top(look->id);
	uint64_t high = window->high ?: top & -sizeof(uint64_t);
	uint64_t size = window->high ? window->high - window->low : MAX(FIRST_SEARCH_BYTES, window->bytes_to_search);

	if (window->high && window->blind_looks >= BLIND_LOOKS) {
		size = MAX(size, used_bytes(look->id, high));
		window->low = high - size;
		window->looks = 0;
		window->blind_looks = -2 * LOOKS_TO_SHRINK;
	}
	size = MIN(size, MOST_BYTES);
	return high > size ? read_up_to(look->id.tid, high - size, high) : (struct stack_bytes){0};
}

/* It has a CPU if it has come to one more often than it has left one. */
static bool has_cpu(struct stack_window *window, struct schedstat counts, struct sched_file file)
{
	double balance = file.departures - (double)counts.switches;

	if (!window->has_counted || balance > window->uncounted_arrivals)
		window->uncounted_arrivals = fmax(0, balance);
	window->has_counted = true;
	return balance < window->uncounted_arrivals;
}

/* Otherwise its stack is not of a random moment, but of one at which it blocked or gave way. */
static bool has_kept_its_turn(const struct running_look *look)
{
	struct thread_stat stat;
	struct schedstat counts;

	return (look->displaced || (thread_files_stat(look->files, &stat) && stat.state == 'R')) &&
	       thread_files_schedstat(look->files, &counts) && counts.switches == look->first.switches;
}

void running_look_take(struct running_look *look, struct stack_window *window, const struct onlooker *onlooker,
		       bool queues, bool in_kernel)
{
	struct sched_file file = {0};

	if (!thread_files_stat(look->files, &look->stat))
		return;
	if (queues && look->stat.state == 'R' && !thread_files_sched(look->files, &file))
		return;
	if (!thread_files_schedstat(look->files, &look->before))
		return;
	look->time = clock_now();
	look->displaced = look->stat.last_cpu == onlooker->cpu;
	look->counts = in_kernel && !queues && look->stat.state == 'R';
	if (queues && look->stat.state == 'R') {
		bool runs = has_cpu(window, look->before, file);
		/* One that left the CPU any earlier may have slept and been woken, and is then in the call that
		 * blocked. */
		bool just_now = file.charged_at >= onlooker->due - SLACK_SECONDS;

		/* A late onlooker may have got the CPU because the thread woke another. */
		look->counts = in_kernel && (look->displaced ? just_now && onlooker->on_time : runs);
		look->queued = onlooker->on_time && !(look->displaced ? just_now : runs);
	}
	/* A short stay in the queue is over before it can be read, but its length is then known. */
	if (queues && look->was_runnable && look->before.switches > look->first.switches)
		look->queued = onlooker->on_time &&
			       (double)(look->before.wait - look->first.wait) * 1e-9 > look->time - onlooker->woke_at;
	if (look->counts || look->queued)
		look->stack = read_window(look, window);
	look->counts = look->counts && has_kept_its_turn(look);
}

void running_look_again(struct running_look *look)
{
	struct thread_id id = look->id;
	struct thread_stat stat;
	struct schedstat after;

	if (!look->stack.size || !thread_files_stat(look->files, &stat))
		return;
	double elapsed = clock_now() - look->time;
	uint64_t high = look->stack.start + look->stack.size;
	look->later = read_up_to(id.tid, high - MIN(look->stack.size, REREAD_BYTES), high);
	if (!thread_files_schedstat(look->files, &after) || stat.state != 'R')
		return;
	double seconds = look->displaced			   ? (double)(after.run - look->before.run) * 1e-9
			 : after.switches == look->before.switches ? elapsed
								   : 0;
	double growth = stat.resident_pages - look->stat.resident_pages;
	look->seconds = seconds <= LONGEST_STAY_SECONDS ? seconds : 0;
	look->faults = stat.faults - look->stat.faults;
	look->pages = look->faults > 0 && growth >= HUGE_PAGES ? growth : look->faults;
}

bool running_look_stayed(const struct running_look *look, const struct call_chain *chain)
{
	if (!look->later.size)
		return false;
	for (size_t i = 0; i < chain->depth; i++)
		if (chain->calls[i].slot >= look->later.start &&
		    memcmp(look->later.bytes + (chain->calls[i].slot - look->later.start),
			   &chain->calls[i].return_address, sizeof(uint64_t)) != 0)
			return false;
	return true;
}

void stack_window_fit(struct stack_window *window, const struct call_chain *chain, uint64_t lowest)
{
	if (!chain->depth) {
		window->bytes_to_search = window->bytes_to_search >= MOST_BYTES
						  ? 0
						  : 2 * MAX(FIRST_SEARCH_BYTES, window->bytes_to_search);
		window->low = window->high = window->looks = 0;
		return;
	}
	uint64_t low = (MIN(lowest, chain->rivals_slot ?: lowest) - MARGIN_BYTES) & -sizeof(uint64_t);

	window->blind_looks += chain->may_go_on;
	window->low_of_late = window->looks++ ? MIN(window->low_of_late, low) : low;
	window->low = MIN(window->low ?: chain->start_slot - FIRST_SEARCH_BYTES, low);
	if (window->looks == LOOKS_TO_SHRINK) {
		window->low = window->low_of_late;
		window->looks = 0;
	}
	window->high = chain->start_slot + sizeof(uint64_t);
}
