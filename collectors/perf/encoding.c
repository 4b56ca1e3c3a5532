#include "collectors/perf/encoding.h"

#include <perfmon/pfmlib_perf_event.h>

bool encoding_of(const char *name, struct encoding *encoding)
{
	struct perf_event_attr event = {0};
	pfm_perf_encode_arg_t request = {.attr = &event, .size = sizeof(request)};

	if (pfm_initialize() != PFM_SUCCESS ||
	    pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS)
		return false;
	*encoding = (struct encoding){event.type, event.config, event.config1};
	return true;
}
