#include "collectors/sampler/forkers.h"

#include "base/debug.h"
#include "base/memory.h"
#include "collectors/perf/event.h"
#include "collectors/tasks/switching.h"

#define ENDED_CHILDREN 2
/* Of a CPU. A thread that does less only hands out work. */
#define BUSY_SHARE 0.02

struct forker {
	pid_t tid;
	pid_t watched, newest; /* children: as of the last scan, and since; or 0 */
	unsigned ended_children;
	int event; /* or -1 */
};

void forkers_note_fork(struct map *forkers, pid_t parent, pid_t child)
{
	struct forker *forker = map_obtain(forkers, &parent, sizeof(parent), sizeof(*forker));

	if (!forker->tid)
		*forker = (struct forker){parent, .event = -1};
	forker->newest = child;
}

static const struct task *find_living(const struct tasks *tasks, pid_t tid)
{
	const struct task *task = tasks_find(tasks, tid);

	return task && !task->ended ? task : NULL;
}

static void forget(struct map *forkers, struct forker *forker)
{
	cleanup_close(&forker->event);
	map_remove(forkers, forker);
}

/* One child a scan is enough to show the habit. */
static void count_ended_children(struct forker *forker, const struct tasks *tasks)
{
	bool has_ended = forker->watched && !find_living(tasks, forker->watched);

	forker->ended_children += has_ended;
	if (has_ended || forker->newest)
		forker->watched = forker->newest;
	forker->newest = 0;
}

static void keep_own_timers(struct forker *forker)
{
	const struct perf_event_attr idle = {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1};

	forker->event = event_open(idle, forker->tid, -1, -1);
	forker->ended_children = 0;
	debug_log("sampler", "thread %d keeps starting children, and is to keep its own timers", forker->tid);
}

void forkers_update(struct map *forkers, const struct tasks *tasks)
{
	MAP_FOR_EACH (struct forker, forker, forkers) {
		const struct task *task = find_living(tasks, forker->tid);

		if (!task) {
			forget(forkers, forker);
			continue;
		}
		count_ended_children(forker, tasks);
		if (forker->event < 0 && forker->ended_children >= ENDED_CHILDREN &&
		    task->recent_user_share > BUSY_SHARE && !task_runs_in_short_slices(tasks, task))
			keep_own_timers(forker);
	}
}

void forkers_deinit(struct map *forkers)
{
	MAP_FOR_EACH (struct forker, forker, forkers)
		forget(forkers, forker);
	map_clear(forkers);
}
