#include "collectors/openmp/team.h"

#include "collectors/openmp/timeline.h"

#include <math.h>
#include <stdlib.h>

#define PLAIN_WAIT_PERIODS 3

struct team {
	struct balance balance;
	struct crowding crowding;
	work_marks marks, known_marks; /* the latter have a region */
	piece_list phases;	       /* the master's likeliest pieces */
	piece_list serial;	       /* all its serial ones */
};

static void add_piece(struct amount *amount, const struct piece *piece)
{
	amount->sum += piece->seconds;
	amount->variance += piece->variance;
	amount->bias_bound += piece->doubt;
}

static bool is_idle(const struct piece *piece)
{
	return piece->doing.activity == ACTIVITY_BARRIER || piece->doing.activity == ACTIVITY_FREE;
}

static struct account *region_account(struct team *team, const struct piece *piece)
{
	const struct work_mark *mark = piece->doing.region ? NULL : NEAREST(team->known_marks, piece->time);

	return balance_account(&team->balance, mark ? mark->region : piece->doing.region);
}

static bool master_is_serial(const struct team *team, double time)
{
	const struct piece *phase = NEAREST(team->phases, time);

	return phase && phase->doing.activity == ACTIVITY_SERIAL;
}

static void enter_work(struct team *team, size_t seat, const struct piece *piece)
{
	struct account *account = region_account(team, piece);
	struct thread_work *work = &account->threads[seat];

	if (piece->doing.overhead == OPENMP_DISPATCH && piece->sample)
		add_piece(&account->dispatch, piece);
	account->overhead += piece->doing.overhead && piece->sample ? piece->seconds : 0;
	work->elapsed += piece->seconds;
	work->sampled += piece->sample ? piece->seconds : 0;
	work->variance += piece->variance;
	/* A worker that is woken goes on to work, but a master is still at the barrier. */
	team->balance.idle.bias_bound += seat ? 0 : piece->doubt;
}

static void enter_lock(struct team *team, const struct piece *piece)
{
	add_piece(&region_account(team, piece)->lock, piece);
	if (piece->doing.place)
		add_piece(&balance_account(&team->balance, piece->doing.place)->lock, piece);
}

/* The pieces from `first` on that make up one wait. Returns the one after them. */
static const struct piece *enter_wait(struct team *team, const struct member *member, const struct piece *first,
				      const struct piece *limit, double *while_serial)
{
	const struct piece *end = first;
	double length = 0;

	for (; end < limit && (is_idle(end) || end->is_minor); end++)
		length += is_idle(end) ? end->seconds : 0;
	for (const struct piece *piece = first; piece < end; piece++) {
		if (!is_idle(piece))
			continue;
		add_piece(&team->balance.idle, piece);
		if (piece->doing.activity == ACTIVITY_FREE && master_is_serial(team, piece->time)) {
			*while_serial += piece->seconds;
			continue;
		}
		const struct work_mark *others = others_working(&team->marks, member, piece->time);
		struct account *account = region_account(team, piece);
		account->idle += piece->seconds;
		if (others && others->unbroken && length >= PLAIN_WAIT_PERIODS * others->period)
			account->plain_idle += piece->seconds;
	}
	return end;
}

/* Returns the time for which it was seen to be free while the master ran serial code. */
static double enter_pieces(struct team *team, size_t seat, const struct member *member, const piece_list *pieces)
{
	const struct piece *entered = pieces->items;
	double while_serial = 0;

	ARRAY_FOR_EACH (piece, *pieces) {
		if (piece->doing.activity == ACTIVITY_PARALLEL)
			enter_work(team, seat, piece);
		else if (piece->doing.activity == ACTIVITY_LOCK)
			enter_lock(team, piece);
		else if (is_idle(piece) && piece >= entered)
			entered = enter_wait(team, member, piece, pieces->items + pieces->count, &while_serial);
	}
	return while_serial;
}

/* A single sample of serial code may have come before any of several short regions. */
static void enter_serial_pieces(struct team *team, struct member *master, const piece_list *pieces)
{
	struct amount before = {.sum = master->serial_so_far};
	size_t run = 0;

	ARRAY_FOR_EACH (piece, *pieces) {
		if (!piece->is_minor)
			*ARRAY_PUSH(team->phases) = *piece;
		if (piece->doing.activity == ACTIVITY_SERIAL) {
			*ARRAY_PUSH(team->serial) = *piece;
			add_piece(&team->balance.serial, piece);
			add_piece(&before, piece);
			run++;
			if (piece->doing.place && !piece->asleep && !(piece->sample && piece->sample->spinning))
				add_piece(&balance_account(&team->balance, piece->doing.place)->serial, piece);
		} else if (!piece->is_minor) {
			struct amount *of_region = &region_account(team, piece)->serial;

			add_piece(of_region, &(struct piece){.seconds = before.sum,
							     .variance = before.variance,
							     .doubt = run == 1 ? before.sum : before.bias_bound});
			before = (struct amount){0};
			run = 0;
		}
	}
	master->serial_so_far = before.sum;
	if (team->balance.elapsed > 0)
		team->balance.serial.variance *= fmax(0, 1 - team->balance.serial.sum / team->balance.elapsed);
}

static double serial_within(const struct team *team, const struct task *task)
{
	double seconds = 0;

	ARRAY_FOR_EACH (piece, team->serial)
		if (piece->time >= task->reported_up_to.at && piece->time <= task->latest.at)
			seconds += piece->seconds;
	return seconds;
}

/* `owed` keeps the fractions, so that the shares come out right over many calls. */
static enum openmp_call name_of_free_time(const struct team *team, double time, double to_idle, double to_barrier,
					  double *owed)
{
	bool idle = master_is_serial(team, time);

	*owed += idle ? -to_barrier : to_idle;
	if (idle ? *owed > -0.5 : *owed < 0.5)
		return idle ? OPENMP_IDLE : OPENMP_BARRIER;
	*owed += idle ? 1 : -1;
	return idle ? OPENMP_BARRIER : OPENMP_IDLE;
}

/*
 * A worker is idle for as long as its master runs serial code. Their samples show that only where phases are long, so
 * what is missing, or too much, is made up for evenly.
 */
static void name_free_time(const struct team *team, struct member *worker, double free_time, double idle, double seen)
{
	double to_idle = idle > seen ? (idle - seen) / (free_time - seen) : 0;
	double to_barrier = idle < seen ? (seen - idle) / seen : 0;
	double owed_by_samples = 0, owed_by_stacks = 0;

	ARRAY_FOR_EACH (sample, worker->samples)
		if (sample->doing.activity == ACTIVITY_FREE)
			sample->doing.wait =
				name_of_free_time(team, sample->time, to_idle, to_barrier, &owed_by_samples);
	ARRAY_FOR_EACH (stack, worker->running) {
		const struct piece *phase = NEAREST(team->phases, stack->time);

		stack->opener_waited = phase && is_idle(phase);
		if (stack->doing.activity == ACTIVITY_FREE)
			stack->doing.wait = name_of_free_time(team, stack->time, to_idle, to_barrier, &owed_by_stacks);
	}
}

static void enter_worker(struct team *team, size_t seat, struct member *worker, const struct task *task)
{
	piece_list pieces = timeline_of(worker, task, &team->marks, team->crowding);
	double seen = enter_pieces(team, seat, worker, &pieces), free_time = 0;

	ARRAY_FOR_EACH (piece, pieces)
		free_time += piece->doing.activity == ACTIVITY_FREE ? piece->seconds : 0;
	double idle = fmin(free_time, serial_within(team, task));
	team->balance.idle.sum -= idle;
	name_free_time(team, worker, free_time, idle, seen);
	free(pieces.items);
}

/* libgomp replaces workers when a team's size changes. One that begins after another has ended takes its seat. */
static size_t assign_seats(const member_list *members, const struct tasks *tasks, size_t *seats)
{
	AUTO_FREE double *taken_until = allocate(members->count * sizeof(*taken_until));
	size_t count = 1;

	for (size_t i = 1; i < members->count; i++) {
		const struct member *worker = members->items[i];
		const struct task *task = tasks_find(tasks, worker->note.tid);
		double began = worker->samples.count ? worker->samples.items[0].time : task->reported_up_to.at;
		size_t seat = 1;

		while (seat < count && taken_until[seat] > began)
			seat++;
		count += seat == count;
		taken_until[seat] = task->ended ? task->latest.at : INFINITY;
		seats[i] = seat;
	}
	return count;
}

static struct crowding crowding_of(const member_list *members, const struct tasks *tasks)
{
	double queued = 0, turns = 0, samples = 0;

	ARRAY_FOR_EACH (member, *members) {
		const struct task *task = tasks_find(tasks, (*member)->note.tid);

		queued += TASK_GROWTH(task, wait);
		if (!(*member)->is_worker)
			continue;
		turns += (double)TASK_GROWTH(task, switches);
		samples += (double)(*member)->samples.count;
	}
	return (struct crowding){queued, turns > samples ? 1 - samples / turns : 0};
}

struct balance team_account(const member_list *members, const struct tasks *tasks)
{
	struct member *master = members->items[0];
	const struct task *task = tasks_find(tasks, master->note.tid);
	AUTO_FREE size_t *seats = allocate(members->count * sizeof(*seats));
	struct team team = {{.size = assign_seats(members, tasks, seats), .elapsed = fmax(0, TASK_GROWTH(task, at))}};
	double workers = (double)team.balance.size - 1;

	team.crowding = crowding_of(members, tasks);
	team.balance.queued = team.crowding.queued;
	ARRAY_FOR_EACH (member, *members)
		work_marks_add(&team.marks, *member);
	SORT_BY_TIME(team.marks);
	ARRAY_FOR_EACH (mark, team.marks)
		if (mark->region)
			*ARRAY_PUSH(team.known_marks) = *mark;
	piece_list pieces = timeline_of(master, task, &team.marks, team.crowding);
	enter_serial_pieces(&team, master, &pieces);
	enter_pieces(&team, 0, master, &pieces);
	for (size_t i = 1; i < members->count; i++)
		enter_worker(&team, seats[i], members->items[i], tasks_find(tasks, members->items[i]->note.tid));
	team.balance.idle.sum = fmax(0, team.balance.idle.sum);
	team.balance.idle.variance += workers * workers * team.balance.serial.variance;
	team.balance.idle.bias_bound += (workers + 1) * team.balance.serial.bias_bound;
	free(pieces.items);
	free(team.marks.items);
	free(team.known_marks.items);
	free(team.phases.items);
	free(team.serial.items);
	return team.balance;
}
