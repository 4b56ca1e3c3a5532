/* Every probe opens fresh events: re-arming a clock event with PERF_EVENT_IOC_REFRESH can hang the whole machine. */
#include "collectors/replay/x86_64/stop_timer.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collectors/perf/event.h"

#include <asm/perf_regs.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/user.h>
#include <unistd.h>

#define RING_SIZE (2 * PAGE_SIZE)
#define SAMPLED_REGISTERS (((2 << PERF_REG_X86_IP) - 1) | 0xff << PERF_REG_X86_R8)

struct group_values {
	uint64_t count, nanoseconds, page_faults;
};

struct sample_record {
	struct perf_event_header header;
	uint64_t time;
	uint32_t cpu, reserved;
	struct group_values values;
	uint64_t abi;
	uint64_t ax, bx, cx, dx, si, di, bp, sp, ip, r8_to_r15[8];
};

static int open_event(struct perf_event_attr attributes, pid_t tid, int group)
{
	attributes.type = PERF_TYPE_SOFTWARE;
	attributes.use_clockid = 1;
	attributes.clockid = CLOCK_MONOTONIC;
	return event_open(attributes, tid, -1, group);
}

static bool signal_thread_on_firing(int descriptor, pid_t tid, int signal_number)
{
	const struct f_owner_ex owner = {F_OWNER_TID, tid};

	return !fcntl(descriptor, F_SETOWN_EX, &owner) && !fcntl(descriptor, F_SETSIG, signal_number) &&
	       !fcntl(descriptor, F_SETFL, O_ASYNC);
}

void stop_timers_prepare(void)
{
	open_event((struct perf_event_attr){.config = PERF_COUNT_SW_PAGE_FAULTS, .disabled = 1}, 0, -1);
}

bool stop_timer_open(struct stop_timer *timer, pid_t tid, double period, int signal_number)
{
	const struct perf_event_attr clock = {.config = PERF_COUNT_SW_TASK_CLOCK,
					      .sample_period = period * 1e9,
					      .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_READ |
							     PERF_SAMPLE_REGS_USER,
					      .sample_regs_user = SAMPLED_REGISTERS,
					      .read_format = PERF_FORMAT_GROUP,
					      .disabled = 1,
					      .wakeup_events = signal_number != ONLY_RECORD};
	const struct perf_event_attr faults = {.config = PERF_COUNT_SW_PAGE_FAULTS};

	*timer = STOP_TIMER_CLOSED;
	timer->signal_number = signal_number;
	timer->descriptor = open_event(clock, tid, -1);
	if (timer->descriptor < 0)
		return false;
	void *ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, timer->descriptor, 0);
	if (ring == MAP_FAILED)
		return false;
	timer->ring = ring;
	timer->fault_descriptor = open_event(faults, tid, timer->descriptor);
	return timer->fault_descriptor >= 0 &&
	       (signal_number <= 0 || signal_thread_on_firing(timer->descriptor, tid, signal_number));
}

void stop_timer_close(struct stop_timer *timer)
{
	if (timer->ring)
		munmap(timer->ring, RING_SIZE);
	cleanup_close(&timer->fault_descriptor);
	cleanup_close(&timer->descriptor);
	*timer = STOP_TIMER_CLOSED;
}

void stop_timer_enable(const struct stop_timer *timer, bool enable)
{
	ioctl(timer->descriptor, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

static const struct sample_record *first_sample(const struct stop_timer *timer)
{
	const struct sample_record *record = (const void *)((const char *)timer->ring + PAGE_SIZE);
	bool written = __atomic_load_n(&timer->ring->data_head, __ATOMIC_ACQUIRE);

	return written && record->header.type == PERF_RECORD_SAMPLE ? record : NULL;
}

bool stop_timer_has_fired(const struct stop_timer *timer)
{
	return first_sample(timer);
}

bool stop_timer_sent(const struct stop_timer *timer, const siginfo_t *signal)
{
	return signal->si_signo == timer->signal_number && signal->si_code == POLL_IN &&
	       signal->si_fd == timer->descriptor && stop_timer_has_fired(timer);
}

struct timer_reading stop_timer_at_firing(const struct stop_timer *timer)
{
	const struct sample_record *record = first_sample(timer);

	return (struct timer_reading){record->time * 1e-9, record->values.nanoseconds * 1e-9,
				      record->values.page_faults, record->cpu};
}

struct waypoint stop_timer_registers(const struct stop_timer *timer)
{
	const struct sample_record *r = first_sample(timer);
	struct waypoint waypoint = {{r->ax, r->cx, r->dx, r->bx, r->sp, r->bp, r->si, r->di}, r->ip};

	memcpy(&waypoint.gpr[GPR_R8], r->r8_to_r15, sizeof(r->r8_to_r15));
	return waypoint;
}

struct timer_reading stop_timer_now(const struct stop_timer *timer)
{
	struct group_values values;

	if (read(timer->descriptor, &values, sizeof(values)) != sizeof(values))
		values = (struct group_values){0};
	return (struct timer_reading){clock_now(), values.nanoseconds * 1e-9, values.page_faults, -1};
}
