# Each fuzz_NAME.c is a libFuzzer target that starts from seeds/NAME. What it finds is kept in $(FUZZ_BUILD)/NAME.
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_RUNS ?= 2000
FUZZ_BUILD := $(BUILD)/fuzz

.PHONY: fuzz test-fuzz fuzzers

fuzzers:
	@scripts/install-packages.sh build fuzz
	@$(MAKE) --no-print-directory $(JOBS) $(FUZZERS:%=$(FUZZ_BUILD)/fuzz_%) BUILD=$(FUZZ_BUILD) CC=clang \
		SANITIZE='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/fuzz.o $(BUILD)/libpftop.a
	@$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) -o $@

$(BUILD)/fuzz_python: $(BUILD)/tests/unit/python/heap.o

fuzz: FUZZ_FLAGS = -max_total_time=$(FUZZ_SECONDS)
fuzz: CORPUS = corpus
test-fuzz: FUZZ_FLAGS = -seed=1 -runs=$(FUZZ_RUNS)
test-fuzz: CORPUS = seeded
fuzz test-fuzz: fuzzers
	@set -e; for name in $(FUZZERS); do \
		place=$(FUZZ_BUILD)/$$name; rm -rf $$place/seeded; mkdir -p $$place/$(CORPUS); \
		$(FUZZ_BUILD)/fuzz_$$name $(FUZZ_FLAGS) -max_len=16384 -timeout=20 -close_fd_mask=3 \
			-artifact_prefix=$$place/ $$place/$(CORPUS) tests/fuzz/seeds/$$name 2>$$place/log || \
			{ tail -n 60 $$place/log; exit 1; }; \
		echo "$$name: $$(tail -n 1 $$place/log)"; \
	done
