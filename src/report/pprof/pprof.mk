PPROF_CODE := $(BUILD)/src/report/pprof/profile.pb-c.c

$(PPROF_CODE): src/report/pprof/profile.proto
	@mkdir -p $(@D)
	@protoc-c --proto_path=$(<D) --c_out=$(@D) $<

# Its header is not ours, and so is neither warned of nor linted.
PROJECT_FLAGS += -isystem $(BUILD)/src/report/pprof
$(BUILD)/src/report/pprof/pprof.o lint: $(PPROF_CODE)
GENERATED += $(PPROF_CODE)
