# Valgrind, which gives the true instruction counts, has no AVX-512.
NUMERICAL_FLAGS := -O3 $(if $(filter x86_64,$(ARCH)),-march=native -mno-avx512f)
ACCURACY_PROGRAMS := $(BUILD)/tests/workloads/replay/kernels $(BUILD)/tests/workloads/dgemm \
	$(BUILD)/tests/accuracy/openmp $(BUILD)/tests/accuracy/elimination $(BUILD)/examples/demo \
	$(BUILD)/tests/workloads/forbid $(BUILD)/tests/workloads/openmp/teams $(BUILD)/tests/accuracy/teams-clang
PLACES = $(abspath $(BUILD)) $(if $(PFTOP),--pftop $(PFTOP)) $(if $(DATA),--data $(DATA)) \
	$(if $(REFUSE_PERF),--refuse-perf)

.PHONY: accuracy workloads

$(BUILD)/tests/workloads/replay/kernels: WORKLOAD_FLAGS = $(NUMERICAL_FLAGS) -fno-math-errno
$(BUILD)/tests/workloads/causes/%: WORKLOAD_FLAGS = -O3 -fopenmp-simd
$(BUILD)/tests/workloads/dgemm: WORKLOAD_LIBRARIES = -lopenblas

$(BUILD)/tests/accuracy/openmp: tests/accuracy/openmp.c tests/workloads/repeat.h
	@mkdir -p $(@D)
	$(CC) -I. $(WARNINGS) $(NUMERICAL_FLAGS) -g -fopenmp $< -o $@

$(BUILD)/tests/accuracy/teams-clang: tests/workloads/openmp/teams.c
	@mkdir -p $(@D)
	clang -O2 -g -fopenmp -pthread $< -lm -o $@

$(BUILD)/tests/accuracy/elimination: tests/accuracy/elimination.f90
	@mkdir -p $(@D)
	gfortran $(NUMERICAL_FLAGS) -g $< -o $@

accuracy:
	@scripts/install-packages.sh build workloads accuracy
	@$(MAKE) -s --no-print-directory $(JOBS) $(if $(PFTOP),,all) $(ACCURACY_PROGRAMS)
	$(if $(CASES)$(PFTOP),,$(PYTHON) -B tests/accuracy/against_counters.py $(abspath $(BUILD)))
	$(PYTHON) -B tests/accuracy/accuracy.py $(PLACES) $(if $(RUNS),--runs $(RUNS)) $(CASES)

# Prints each workload's directory and command.
workloads:
	@scripts/install-packages.sh build workloads
	@$(if $(PFTOP),,$(MAKE) -s --no-print-directory $(JOBS) all)
	@$(PYTHON) -B tests/accuracy/workloads.py $(PLACES) $(CASES:%=--case %)
