.PHONY: test-pmu

test-pmu:
	@scripts/install-packages.sh pmu
	tests/pmu/run-guest.sh $(abspath $(BUILD))/pmu
	PFTOP_GUEST_LOG=$(BUILD)/pmu/guest.log $(PYTHON) -B -m pytest -q -p no:cacheprovider tests/pmu

$(BUILD)/tests/pmu/%: tests/pmu/%.c
	@mkdir -p $(@D)
	$(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread $< -o $@
