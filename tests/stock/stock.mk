.PHONY: test-stock

# A regular expression, for names such as yama/daemon.
STOCK_CASES = $(or $(CASES),.)
STOCK_PROGRAMS := $(addprefix $(BUILD)/tests/stock/,spawn kernels_static) \
	$(addprefix $(BUILD)/tests/workloads/,replay/kernels replay/witness callers/call_paths)

test-stock:
	@scripts/install-packages.sh build soak-guest stock
	@$(MAKE) --no-print-directory $(JOBS) all $(STOCK_PROGRAMS)
	tests/stock/run-guest.sh $(abspath $(BUILD)) '$(STOCK_CASES)' $(BUILD)/pftop $(BUILD)/pftop-timer $(STOCK_PROGRAMS)
	PFTOP_GUEST_LOG=$(BUILD)/stock/guest.log PFTOP_GUEST_CASES='$(STOCK_CASES)' PFTOP_BUILD=$(abspath $(BUILD)) \
		$(PYTHON) -B -m pytest -q -p no:cacheprovider tests/stock

$(BUILD)/tests/stock/spawn: tests/stock/spawn.c
$(BUILD)/tests/stock/kernels_static: tests/workloads/replay/kernels.c
$(BUILD)/tests/stock/spawn $(BUILD)/tests/stock/kernels_static:
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE -I. $(WARNINGS) -O2 -g -static -pthread $^ -lm -o $@
