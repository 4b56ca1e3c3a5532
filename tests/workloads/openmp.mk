# teams, with GCC's OpenMP runtime. The tests build it with clang themselves.
$(BUILD)/tests/workloads/openmp/teams: WORKLOAD_FLAGS = -fopenmp
