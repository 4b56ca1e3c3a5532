STUCK_FRAMED := $(BUILD)/tests/workloads/waits/stuck_framed

$(STUCK_FRAMED): tests/workloads/waits/stuck.c
	@mkdir -p $(@D)
	@echo "CC $@"
	@$(CC) -D_GNU_SOURCE $(WARNINGS) -O0 -g -pthread $< -o $@

test-programs: $(STUCK_FRAMED)
