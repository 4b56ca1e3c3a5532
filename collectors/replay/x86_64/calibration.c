#include "collectors/replay/x86_64/calibration.h"

#include "base/clock.h"
#include "collectors/replay/x86_64/chains.h"
#include "collectors/replay/x86_64/quantile.h"

#include <math.h>
#include <sched.h>
#include <signal.h>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* The subject makes a system call after this many turns, about 300 us, so that both endings can be measured. */
#define TURNS_PER_CALL 20000
#define SHORT_WINDOW 90e-6
#define LONG_WINDOW 1e-3
#define FAULT_PAGES 16
#define ENOUGH 3

/* The subject's caches and CPU are not the target's, so no cost is known better than this share of itself. */
#define COST_DOUBT 0.3
#define FAULT_DOUBT 0.7

struct subject_control {
	volatile bool running;
};

static void series_add(struct series *series, double value)
{
	series->values[series->count++ % CALIBRATION_MEMORY] = value;
}

static double series_median(const struct series *series)
{
	struct series sorted = *series;

	return quantile(sorted.values, fmin(series->count, CALIBRATION_MEMORY), 0.5);
}

/* r12 counts the turns, where a probe can see it. */
__attribute__((noreturn)) static void run_subject(const struct subject_control *control, int wake_descriptor)
{
	char byte;

	while (read(wake_descriptor, &byte, 1) == 1) {
		uint64_t link = 1;

		__asm__ volatile("xor %%r12d, %%r12d;"
				 "1: mov %[turns], %%edx;"
				 "2:" CHAIN "inc %%r12; dec %%edx; jnz 2b;"
				 "mov %[call], %%eax; syscall;"
				 "cmpb $0, %[running]; jne 1b"
				 : [link] "+r"(link)
				 : [turns] "i"(TURNS_PER_CALL), [call] "i"(SYS_getppid), [running] "m"(control->running)
				 : "rax", "rcx", "rdx", "r11", "r12", "cc");
	}
	_exit(0);
}

bool calibration_init(struct calibration *calibration, int unwanted)
{
	int ends[2];
	void *control = mmap(NULL, PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (control == MAP_FAILED || pipe(ends))
		return false;
	*calibration = (struct calibration){.subject = fork(), .wake_descriptor = ends[1], .control = control};
	if (!calibration->subject) {
		sigset_t none;

		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		/* With pftop's real-time priority, it would keep its own tracer off the CPU. */
		sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){0});
		close(ends[1]);
		close(unwanted);
		run_subject(control, ends[0]);
	}
	close(ends[0]);
	return calibration->subject > 0;
}

void calibration_deinit(struct calibration *calibration)
{
	kill(calibration->subject, SIGKILL);
	waitpid(calibration->subject, NULL, 0);
	close(calibration->wake_descriptor);
	munmap(calibration->control, PAGE_SIZE);
}

static void measure_fault(struct calibration *calibration)
{
	const size_t size = FAULT_PAGES * PAGE_SIZE;
	volatile char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return;
	double start = clock_now();
	for (size_t offset = 0; offset < size; offset += PAGE_SIZE)
		pages[offset] = 1;
	series_add(&calibration->fault_cost, (clock_now() - start) / FAULT_PAGES);
	munmap((void *)pages, size);
}

static void measure_stops(struct calibration *calibration, const struct watchdog *watchdog, double turn_seconds)
{
	bool short_of_timer = calibration->timer_cost.count <= calibration->system_call_cost.count;
	const struct probe_request request = {.pid = calibration->subject,
					      .tid = calibration->subject,
					      .signal_number = SIGWINCH,
					      .longest = short_of_timer ? SHORT_WINDOW : LONG_WINDOW,
					      .watchdog = watchdog};
	struct probe probe;

	calibration->control->running = true;
	if (write(calibration->wake_descriptor, "", 1) != 1)
		return;
	probe_run(&request, &probe);
	calibration->control->running = false;
	if (probe.outcome != ATTEMPT_VERIFIED || probe.page_faults)
		return;
	uint64_t start = probe.start.gpr[GPR_R12], middle = probe.midpoint.gpr[GPR_R12], end = probe.end.gpr[GPR_R12];
	if (probe.ending == END_BY_SYSTEM_CALL && !probe.has_midpoint)
		series_add(&calibration->system_call_cost, probe.cpu_seconds - (end - start) * turn_seconds);
	if (probe.ending != END_BY_TIMER || !probe.has_midpoint)
		return;
	series_add(&calibration->timer_cost, probe.midpoint_seconds - (middle - start) * turn_seconds);
	series_add(&calibration->interrupt_cost,
		   probe.cpu_seconds - probe.midpoint_seconds - (end - middle) * turn_seconds);
}

static double subject_cpu_seconds(const struct calibration *calibration)
{
	clockid_t clock;

	return clock_getcpuclockid(calibration->subject, &clock) ? 0 : clock_seconds(clock);
}

double calibration_refine(struct calibration *calibration, const struct watchdog *watchdog)
{
	double before = subject_cpu_seconds(calibration), turn_seconds = chain_turn_seconds();

	series_add(&calibration->clock_hz, CHAIN_CYCLES / turn_seconds);
	measure_fault(calibration);
	measure_stops(calibration, watchdog, turn_seconds);
	calibration->rounds++;
	return fmax(0, subject_cpu_seconds(calibration) - before);
}

bool calibration_is_ready(const struct calibration *calibration)
{
	return calibration->timer_cost.count >= ENOUGH && calibration->system_call_cost.count >= ENOUGH;
}

double calibration_clock_hz(const struct calibration *calibration)
{
	return series_median(&calibration->clock_hz);
}

struct duration calibration_user_time(const struct calibration *calibration, const struct probe *probe)
{
	double interrupt = series_median(&calibration->interrupt_cost);
	double stops = series_median(probe->ending == END_BY_TIMER ? &calibration->timer_cost
								   : &calibration->system_call_cost);
	double faults = probe->page_faults * series_median(&calibration->fault_cost);

	/* An interrupted window holds the timer's interrupt, the tracer's, and then a whole stop. */
	stops += interrupt * (probe->has_midpoint + 2 * (probe->ending == END_BY_INTERRUPT));
	return (struct duration){probe->cpu_seconds - stops - faults, COST_DOUBT * fabs(stops) + FAULT_DOUBT * faults};
}

double calibration_time_to_midpoint(const struct calibration *calibration, const struct probe *probe)
{
	return probe->midpoint_seconds - series_median(&calibration->timer_cost) -
	       probe->midpoint_faults * series_median(&calibration->fault_cost);
}
