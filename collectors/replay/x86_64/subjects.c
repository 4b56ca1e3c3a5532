#include "collectors/replay/x86_64/subjects.h"

#include <errno.h>
#include <math.h>

#define THREAD_LIMIT 64
#define INTERPRETER_LIMIT 8
#define SWEEP_SECONDS 0.5
/* In all of them. A block takes about 700 bytes. */
#define BLOCK_LIMIT 12000
/* A thread that blocks a signal now and then could block it just as the timer sends it. */
#define BLOCKED_MEMORY 1.0
#define GLIBC_MEMORY 2.0
#define QUIET_BEFORE_INTERRUPTING 0.5

struct process_interpreter {
	pid_t pid;
	struct interpreter *interpreter;
	double last_used;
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
		*subject = (struct subject){.id = id, .memory = memory_model_create(&subjects->machine), .sleeps = NAN};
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

static size_t blocks_in_all(const struct subjects *subjects)
{
	size_t count = 0;

	MAP_FOR_EACH (const struct process_interpreter, process, &subjects->interpreters)
		count += process->interpreter ? interpreter_block_count(process->interpreter) : 0;
	return count;
}

struct interpreter *subjects_interpreter(struct subjects *subjects, pid_t pid, double now)
{
	if (now >= subjects->sweep_at) {
		forget_the_ended(subjects);
		subjects->sweep_at = now + SWEEP_SECONDS;
	}
	while (blocks_in_all(subjects) > BLOCK_LIMIT)
		forget_oldest_interpreter(subjects);

	struct process_interpreter *process = map_obtain(&subjects->interpreters, &pid, sizeof(pid), sizeof(*process));
	process->pid = pid;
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

static bool has_only_computed(struct subject *subject, const struct thread_status *status, double now)
{
	double transfers = thread_transfers(subject->id.pid, subject->id.tid);

	if (status->sleeps != subject->sleeps || transfers != subject->transfers)
		subject->quiet_since = now;
	subject->sleeps = status->sleeps;
	subject->transfers = transfers;
	return now - subject->quiet_since >= QUIET_BEFORE_INTERRUPTING;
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
	return has_only_computed(subject, status, now) && blocks_them_now ? 0 : -1;
}
