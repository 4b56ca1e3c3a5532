#include "model/roofline.h"

const struct ceiling_info *ceiling_info(enum ceiling_id id)
{
	static const struct ceiling_info table[CEILING_COUNT] = {
		[CEILING_SCALAR] = {"scalar", "scalar", "GFLOP/s"},
		[CEILING_VECTOR] = {"vector", "vector double", "GFLOP/s"},
		[CEILING_VECTOR_SINGLE] = {"vector_single", "vector single", "GFLOP/s"},
		[CEILING_L1] = {"l1", "L1", "GB/s"},
		[CEILING_L2] = {"l2", "L2", "GB/s"},
		[CEILING_L3] = {"l3", "L3", "GB/s"},
		[CEILING_MEMORY] = {"memory", "memory", "GB/s"},
	};

	return &table[id];
}
