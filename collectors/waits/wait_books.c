#include "collectors/waits/wait_books.h"

#include <stdlib.h>

/* A thread that wakes so seldom in an interval has at most checked that there is still nothing to do. */
#define IDLE_WAKINGS 2
#define IDLE_SHARE 0.9
/* Of a CPU: what a thread uses that only looks after things. */
#define CHORES_SHARE 0.01
/* Threads that wait for work in one place, on average. */
#define POOL_SIZE 1.5
/* Whatever threads queue for is in use all the while; sampling finds at least this share of that. */
#define IN_USE_SHARE 0.75

/* Seconds, by what they say of a thread that may hold what others wait for. */
struct doings {
	double working, awaiting_work, not_at_locks;
};

/* The threads that waited in one place. */
struct crowd {
	struct stack_time *row;
	double threads;
	struct doings doings;  /* anywhere */
	double unwanted;       /* seconds here of those that were never woken, or are known to have no work */
	double holder_unknown; /* seconds */
	bool may_be_pool;
};

struct booking {
	struct blocked_figures figures;
	struct wait_books *books;
	bool has_done_more, has_only_rested; /* earlier; in this interval */
	struct doings doings;
	ARRAY(struct crowd *) joined;
};

static bool leaves_the_work_to_others(struct blocked_figures figures)
{
	double chores = CHORES_SHARE * figures.elapsed;

	return figures.run <= chores && figures.process_run - figures.run > chores;
}

/* A sleep or a child holds the work up, unless other threads go on with that, or this one has never had any. */
static bool rests_idly(const struct booking *booking, enum time_kind kind, bool stayed)
{
	return !(kind == WAIT_SLEEP && booking->figures.is_only_thread) &&
	       (leaves_the_work_to_others(booking->figures) || (stayed && !booking->has_done_more));
}

static void book_share(void *context, const struct sighting *sighting, struct time_amount amount)
{
	struct booking *booking = context;
	enum time_kind kind = sighting->place.kind;
	bool at_lock = kind == WAIT_LOCK, never_idle = time_kind_info(kind)->never_idle;
	bool for_work = at_lock ? sighting->holder == HOLDER_WAITS_FOR_WORK : !never_idle && sighting->for_work;
	bool fills = amount.seconds >= IDLE_SHARE * booking->figures.elapsed;
	bool stayed = fills && booking->figures.switches <= IDLE_WAKINGS;
	bool rests = fills && (kind == WAIT_SLEEP || kind == WAIT_CHILD);

	booking->has_only_rested |= rests;
	if (sighting->has_no_work || (stayed && for_work) || (rests && rests_idly(booking, kind, stayed)))
		amount.idle_seconds = amount.seconds;
	/* Any other thread that seems idle may be waiting for room in a queue, or for an answer that never comes. */
	if (sighting->has_no_work || kind == WAIT_CHILD)
		amount.surely_idle_seconds = amount.idle_seconds;
	if (at_lock && (for_work || sighting->holder == HOLDER_WAITS_FOR_PEER))
		amount.holder_waiting_seconds = amount.seconds;
	if (at_lock)
		booking->doings.not_at_locks -= amount.seconds;
	else if (never_idle || kind == WAIT_SLEEP)
		booking->doings.working += amount.seconds - amount.idle_seconds;
	else
		booking->doings.awaiting_work += amount.seconds;

	struct stack_time *row = sighting_write(&booking->books->writer, &sighting->place, amount);
	struct crowd *crowd = map_obtain(&booking->books->crowds, &row, sizeof(row), sizeof(*crowd));
	crowd->row = row;
	crowd->threads++;
	crowd->unwanted += sighting->has_no_work || !booking->figures.switches ? amount.seconds : 0;
	crowd->holder_unknown += at_lock && sighting->holder == HOLDER_UNKNOWN ? amount.seconds : 0;
	crowd->may_be_pool |= !never_idle && !sighting->has_output && (stayed || for_work);
	*ARRAY_PUSH(booking->joined) = crowd;
}

void wait_books_add(struct wait_books *books, struct blocked_thread *thread, struct blocked_figures figures)
{
	bool by_chance = figures.watched && thread->looks * figures.blocked <= SURE_SIGHTINGS * figures.elapsed;
	struct booking booking = {
		figures, books, thread->has_done_more,
		.doings = {.working = figures.elapsed - figures.blocked, .not_at_locks = figures.elapsed}};

	sightings_share_out(&thread->sightings, figures.blocked, by_chance,
			    (struct share_receiver){book_share, &booking});
	ARRAY_FOR_EACH (crowd, booking.joined) {
		(*crowd)->doings.working += booking.doings.working;
		(*crowd)->doings.awaiting_work += booking.doings.awaiting_work;
		(*crowd)->doings.not_at_locks += booking.doings.not_at_locks;
	}
	free(booking.joined.items);
	books->work_seconds += booking.doings.working;
	thread->has_done_more |= !booking.has_only_rested;
	thread->looks = 0;
}

/* Threads can only be queueing while another is at work with what they need. This is the least time of that. */
static double seconds_in_use(const struct crowd *crowd)
{
	return IN_USE_SHARE * crowd->row->amount.seconds / crowd->threads;
}

static bool may_queue_behind_each_other(const struct crowd *crowd)
{
	return crowd->row->place.kind == WAIT_CONDITION &&
	       crowd->doings.not_at_locks - crowd->row->amount.seconds >= seconds_in_use(crowd);
}

/* Threads that are never woken, or that also wait for work, may be taking turns at that: others' work says nothing. */
static bool holder_seems_to_work(const struct crowd *crowd, const struct wait_books *books)
{
	bool may_take_turns =
		crowd->unwanted + (crowd->threads > 1 ? crowd->doings.awaiting_work : 0) >= seconds_in_use(crowd);
	double waiters_own = crowd->doings.working / crowd->threads;

	return (may_take_turns ? crowd->doings.working : books->work_seconds) - waiters_own >= seconds_in_use(crowd);
}

void wait_books_close(struct wait_books *books, double elapsed)
{
	MAP_FOR_EACH (const struct crowd, crowd, &books->crowds) {
		struct time_amount *amount = &crowd->row->amount;

		if (crowd->may_be_pool && amount->seconds >= POOL_SIZE * elapsed)
			amount->idle_seconds = may_queue_behind_each_other(crowd) ? crowd->unwanted : amount->seconds;
		if (!holder_seems_to_work(crowd, books))
			amount->holder_waiting_seconds += crowd->holder_unknown;
	}
	map_clear(&books->crowds);
	sighting_writer_deinit(&books->writer);
}
