# The timer runs inside the target, so it needs only the C library and is never sanitized.
ifeq ($(ARCH),x86_64)
TIMER_DIRECTORY := $(BUILD)/pftop-timer
TIMER_LIBRARY := libpftop-timer.so
# LD_PRELOAD names it by ${PLATFORM}. A 32-bit program then finds an empty library, and musl's loader none.
TIMER_PLATFORMS := x86_64 haswell xeon_phi
TIMER_FILES := $(addprefix $(TIMER_DIRECTORY)/,$(TIMER_LIBRARY) $(TIMER_PLATFORMS:%=%/$(TIMER_LIBRARY)) i686/$(TIMER_LIBRARY))

.PHONY: install-timer
all: $(TIMER_FILES)
install-files: install-timer

# Its handler calls nothing outside it and reads no thread-local canary. Few segments make it quick to load.
$(TIMER_DIRECTORY)/$(TIMER_LIBRARY): $(call sources_in,runtime/timer) $(wildcard runtime/timer/*.h runtime/shared/python/*) \
		runtime/shared/timer_segment.h
	@mkdir -p $(@D)
	@echo "CC $@"
	@$(CC) -std=gnu11 -D_GNU_SOURCE -I. $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -O2 -fno-stack-protector -fno-lto \
		-pthread -shared -fPIC -fvisibility=hidden -Wl,-soname,$(@F),-z,now,-z,nodelete,-z,defs,-z,noseparate-code \
		$(filter %.c,$^) -ldl -o $@

$(TIMER_DIRECTORY)/i686/$(TIMER_LIBRARY):
	@mkdir -p $(@D)
	@$(CC) -m32 -shared -nostdlib -Wl,-z,noexecstack -x assembler /dev/null -o $@

$(TIMER_DIRECTORY)/%/$(TIMER_LIBRARY): | $(TIMER_DIRECTORY)/$(TIMER_LIBRARY)
	@mkdir -p $(@D)
	@ln -sf ../$(@F) $@

install-timer: $(TIMER_FILES)
	install -d "$(DESTDIR)$(PREFIX)/lib"
	cp -RP --remove-destination $(TIMER_DIRECTORY) "$(DESTDIR)$(PREFIX)/lib"
	chmod -R a-x,u=rwX,go=rX "$(DESTDIR)$(PREFIX)/lib/pftop-timer"
endif
