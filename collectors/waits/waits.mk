# A cross compiler has the headers of its own CPU.
$(BUILD)/collectors/waits/call_table.c: collectors/waits/waits.mk
	@mkdir -p $(@D)
	@{ printf '#include "collectors/waits/call_names.h"\n#include <sys/syscall.h>\n'; \
	echo 'const char *const call_names[] = {'; \
	echo '#include <sys/syscall.h>' | $(CC) -dM -E - | sed -n 's/^#define SYS_\([a-z0-9_]*\) .*/[SYS_\1] = "\1",/p'; \
	echo '}; const size_t call_name_count = sizeof(call_names) / sizeof(*call_names);'; } >$@

GENERATED += $(BUILD)/collectors/waits/call_table.c
