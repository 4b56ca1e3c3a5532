# libftrace runs inside the target, so it needs only the C library and is never sanitized.
FTRACE_SOURCES := $(wildcard runtime/ftrace/*.c runtime/shared/*.c)
FTRACE_OBJECTS := $(FTRACE_SOURCES:%.c=$(BUILD)/libftrace/%.o)
FTRACE_FILES := $(BUILD)/libftrace.so $(BUILD)/include/ftrace.h $(BUILD)/ftrace.pc

# $(1) is the directory of the library, and $(2) that of the header. Nothing need refer to the libraries by the time
# that the linker meets them, and the C library's empty hooks would then do instead.
FTRACE_PC = printf '%s\n' 'libdir=$(1)' 'includedir=$(2)' '' 'Name: ftrace' \
	'Description: Exact calls and user regions for pftop' 'Version: $(VERSION)' 'Cflags: -I$${includedir}' \
	'Libs: $(FTRACE_PATHS) -Wl,--push-state,--no-as-needed $(FTRACE_LIBRARIES) -Wl,--pop-state'
FTRACE_PATHS = -L$${libdir} -L$${libdir}/pftop-mpi -Wl,-rpath,$${libdir}
FTRACE_LIBRARIES := -lftrace -lftrace-mpi-stub

.PHONY: install-ftrace
all: $(FTRACE_FILES)
install-files: install-ftrace

$(BUILD)/libftrace/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(PROJECT_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden -fno-lto -MMD -MP -c $< -o $@

# swapcontext() must end in a jump.
$(BUILD)/libftrace/runtime/ftrace/wrappers.o: override CFLAGS += -O2 -foptimize-sibling-calls

# Bound at once, as hooks run on small stacks; never unloaded, as it leaves handlers behind.
$(BUILD)/libftrace.so: $(FTRACE_OBJECTS) runtime/ftrace/symbols.map
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread -Wl,-soname,libftrace.so,-z,now,-z,nodelete,-z,defs \
		-Wl,--version-script=runtime/ftrace/symbols.map $(FTRACE_OBJECTS) -ldl -o $@

$(BUILD)/include/ftrace.h: runtime/ftrace/ftrace.h
	@install -D -m 644 $< $@

$(BUILD)/ftrace.pc: runtime/ftrace/ftrace.mk
	@mkdir -p $(@D)
	@$(call FTRACE_PC,$(abspath $(BUILD)),$(abspath $(BUILD))/include) >$@

install-ftrace: $(FTRACE_FILES)
	install -D -m 644 $(BUILD)/libftrace.so "$(DESTDIR)$(PREFIX)/lib/libftrace.so"
	install -D -m 644 runtime/ftrace/ftrace.h "$(DESTDIR)$(PREFIX)/include/ftrace.h"
	install -d "$(DESTDIR)$(PREFIX)/lib/pkgconfig"
	$(call FTRACE_PC,$(PREFIX)/lib,$(PREFIX)/include) >"$(DESTDIR)$(PREFIX)/lib/pkgconfig/ftrace.pc"
