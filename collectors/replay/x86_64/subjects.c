#include "collectors/replay/x86_64/subjects.h"

#include <errno.h>
#include <math.h>

#define THREAD_LIMIT 64
#define INTERPRETER_LIMIT 8
#define SWEEP_SECONDS 0.5
/* Kept in all of them. A block takes about 700 bytes, so only a large target can earn more than the fewest. */
#define FEWEST_BLOCKS 12000
#define MOST_BLOCKS 100000
#define TARGET_BYTES_PER_BLOCK 500
/* A thread that blocks a signal now and then could block it just as the timer sends it. */
#define BLOCKED_MEMORY 1.0
#define GLIBC_MEMORY 2.0
#define SLEEP_MEMORY 1.0
/* Even a thread that only computes waits now and then for a lock on its memory, which pftop reads. */
#define STRAY_SLEEPS 10
#define MOST_SLEEPS_REMEMBERED 100
#define PAUSE_OF_A_SLEEPER 5e-3
#define LONGEST_PAUSE 40e-3
#define QUIET_BEFORE_INTERRUPTING 0.5

struct process_interpreter {
	pid_t pid;
	struct interpreter *interpreter;
	double last_used, resident_bytes;
};

void subjects_init(struct subjects *subjects)
{
	*subjects = (struct subjects){.machine = machine_describe()};
}

static void forget_thread(struct subjects *subjects, struct subject *subject)
{
	map_clear(&subject->history.pages);
	map_clear(&subject->odometer.words);
	memory_model_destroy(subject->memory);
	map_remove(&subjects->threads, subject);
}

static void forget_oldest_thread(struct subjects *subjects)
{
	struct subject *oldest = map_first(&subjects->threads);

	MAP_FOR_EACH (struct subject, subject, &subjects->threads)
		if (subject->last_used < oldest->last_used)
			oldest = subject;
	forget_thread(subjects, oldest);
}

static void forget_interpreter(struct subjects *subjects, struct process_interpreter *process)
{
	interpreter_destroy(process->interpreter);
	map_remove(&subjects->interpreters, process);
}

static bool has_ended(pid_t pid, pid_t tid)
{
	return tgkill(pid, tid, 0) && errno == ESRCH;
}

static void forget_the_ended(struct subjects *subjects)
{
	MAP_FOR_EACH (struct subject, subject, &subjects->threads)
		if (has_ended(subject->id.pid, subject->id.tid))
			forget_thread(subjects, subject);
	MAP_FOR_EACH (struct process_interpreter, process, &subjects->interpreters)
		if (has_ended(process->pid, process->pid))
			forget_interpreter(subjects, process);
}

struct subject *subjects_thread(struct subjects *subjects, struct thread_id id, double now)
{
	struct subject *subject = map_obtain(&subjects->threads, &id, sizeof(id), sizeof(*subject));

	if (!subject->memory) {
		*subject = (struct subject){.id = id, .memory = memory_model_create(&subjects->machine)};
		tactics_init(&subject->tactics);
	}
	subject->last_used = now;
	if (map_count(&subjects->threads) > THREAD_LIMIT)
		forget_oldest_thread(subjects);
	return subject;
}

static void forget_oldest_interpreter(struct subjects *subjects)
{
	struct process_interpreter *oldest = map_first(&subjects->interpreters);

	MAP_FOR_EACH (struct process_interpreter, process, &subjects->interpreters)
		if (process->last_used < oldest->last_used)
			oldest = process;
	forget_interpreter(subjects, oldest);
}

static bool keeps_too_many_blocks(const struct subjects *subjects)
{
	double count = 0, allowed = FEWEST_BLOCKS;

	MAP_FOR_EACH (const struct process_interpreter, process, &subjects->interpreters) {
		count += process->interpreter ? interpreter_block_count(process->interpreter) : 0;
		allowed = fmax(allowed, process->resident_bytes / TARGET_BYTES_PER_BLOCK);
	}
	return count > fmin(allowed, MOST_BLOCKS);
}

struct interpreter *subjects_interpreter(struct subjects *subjects, pid_t pid, double resident_bytes, double now)
{
	if (now >= subjects->sweep_at) {
		forget_the_ended(subjects);
		subjects->sweep_at = now + SWEEP_SECONDS;
	}
	while (keeps_too_many_blocks(subjects))
		forget_oldest_interpreter(subjects);

	struct process_interpreter *process = map_obtain(&subjects->interpreters, &pid, sizeof(pid), sizeof(*process));
	process->pid = pid;
	process->resident_bytes = resident_bytes;
	process->last_used = now;
	if (map_count(&subjects->interpreters) > INTERPRETER_LIMIT)
		forget_oldest_interpreter(subjects);
	if (!process->interpreter)
		process->interpreter = interpreter_create();
	return process->interpreter;
}

double subject_user_seconds(struct subject *subject)
{
	struct thread_times now = thread_times_read(subject->id.pid, subject->id.tid);

	if (!subject->first_times.run)
		subject->first_times = subject->times = now;
	/* The split into modes is too coarse for one gap between windows, so it is taken over all of them. */
	double user = now.user - subject->first_times.user, system = now.system - subject->first_times.system;
	subject->user_seconds += (now.run - subject->times.run) * (user > 0 ? user / (user + system) : 1);
	subject->times = now;
	return subject->user_seconds;
}

static double sleeps_lately(const struct subject *subject, double now)
{
	return subject->recent_sleeps * exp((subject->slept_at - now) / SLEEP_MEMORY);
}

void subject_note_sleeps(struct subject *subject, double sleeps, double major_faults, double now)
{
	/* Waiting for its own code to be read from disk is not waiting for work. */
	double for_work = fmax(0, sleeps - subject->sleeps - (major_faults - subject->major_faults));

	if (sleeps > subject->sleeps) {
		subject->recent_sleeps = fmin(MOST_SLEEPS_REMEMBERED, sleeps_lately(subject, now) + for_work);
		subject->slept_at = now;
	}
	subject->sleeps = sleeps;
	subject->major_faults = major_faults;
}

double subject_longest_pause(const struct subject *subject, double now)
{
	return sleeps_lately(subject, now) > STRAY_SLEEPS ? PAUSE_OF_A_SLEEPER : LONGEST_PAUSE;
}

static bool has_only_computed(struct subject *subject, double now)
{
	double transfers = thread_transfers(subject->id.pid, subject->id.tid);

	if (transfers != subject->transfers || !subject->quiet_since)
		subject->quiet_since = now;
	subject->transfers = transfers;
	return now - fmax(subject->quiet_since, subject->slept_at) >= QUIET_BEFORE_INTERRUPTING;
}

static uint64_t recently_blocked(struct subject *subject, uint64_t blocked, double now)
{
	uint64_t recent = 0;

	for (int number = 1; number < NSIG; number++) {
		if (blocked & SIGNAL_BIT(number))
			subject->avoid_until[number] = now + BLOCKED_MEMORY;
		if (now < subject->avoid_until[number])
			recent |= SIGNAL_BIT(number);
	}
	return recent;
}

int subject_choose_stop(struct subject *subject, const struct thread_status *status, double now)
{
	uint64_t avoided = recently_blocked(subject, status->blocked, now);
	int number = choose_stop_signal(status, avoided, true);

	if (number == SIGNAL_SETXID && now >= subject->check_glibc_at) {
		subject->glibc = process_uses_glibc(subject->id.pid, subject->id.tid);
		subject->check_glibc_at = now + GLIBC_MEMORY;
	}
	number = choose_stop_signal(status, avoided, subject->glibc);
	if (number)
		return number;
	bool blocks_them_now = !choose_stop_signal(status, 0, subject->glibc);
	return has_only_computed(subject, now) && blocks_them_now ? 0 : -1;
}
