#include "base/time_slice.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

void ask_for_slice(uint32_t policy, uint64_t nanoseconds)
{
	const struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attributes = {sizeof(attributes), policy, .nice = getpriority(PRIO_PROCESS, 0), .runtime = nanoseconds};
	int present_policy = sched_getscheduler(0);

	if (present_policy == SCHED_OTHER || present_policy == SCHED_BATCH)
		syscall(SYS_sched_setattr, 0, &attributes, 0);
}
