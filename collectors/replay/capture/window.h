/*
 * What an interpreter is given and what it gives back, as plain data. A trace runs ahead from a stop. A window runs
 * from an earlier sample until it reaches the state at the stop, so it fails if its path depends on memory that changed
 * meanwhile, other than the sampled stack and the pages that an earlier stop has copied.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TARGET_PAGE_SIZE 4096
#define PAGE_OF(address) ((address) & ~(uint64_t)(TARGET_PAGE_SIZE - 1))
#define RED_ZONE 128
#define STACK_PAGES 3 /* from the red zone up: what the end of a window is compared on, used or not */
#define LINE_SIZE 64
#define MOST_FOLLOWED_WORDS 2048
#define STREAMED_PAGES 128 /* end a stream: each costs microseconds to read, which skipping can then spare */
#define MOST_CHECKPOINTS 3
#define MOST_SIGHTED_BYTES 3072
#define XSTATE_SIZE 2752 /* x87, SSE, AVX, AVX-512 and protection keys in the standard XSAVE layout */

static inline uint64_t lines_spanned(uint64_t address, uint64_t size)
{
	return 1 + (address % LINE_SIZE + size - 1) / LINE_SIZE;
}

/* On Zen 3, a loop in the cache line of a breakpoint takes two cycles for each instruction, though it never hits it. */
static inline bool breakpoint_slows(uint64_t breakpoint, uint64_t code, uint64_t size)
{
	return breakpoint / LINE_SIZE >= code / LINE_SIZE && breakpoint / LINE_SIZE <= (code + size - 1) / LINE_SIZE;
}

/* In the order of their encoding, which is neither that of ptrace nor that of perf. */
/* clang-format off */
enum gpr {
	GPR_RAX, GPR_RCX, GPR_RDX, GPR_RBX, GPR_RSP, GPR_RBP, GPR_RSI, GPR_RDI,
	GPR_R8, GPR_R9, GPR_R10, GPR_R11, GPR_R12, GPR_R13, GPR_R14, GPR_R15, GPR_COUNT
};
/* clang-format on */

struct machine_state {
	uint64_t gpr[GPR_COUNT];
	uint64_t rip, rflags, fs_base, gs_base;
	unsigned char xstate[XSTATE_SIZE];
};

enum page_use { PAGE_DATA, PAGE_CODE };

/* Each returns TARGET_PAGE_SIZE bytes, which need stay valid only until the next call of either, or NULL. */
struct page_source {
	/* The page as it was at the start, or failing that as it is now. Asked once per attempt for each page used. */
	const void *(*at_start)(void *context, uint64_t address, enum page_use use);
	/* The page as it was at the end, if it is to be compared. A trace has no such function. */
	const void *(*at_end)(void *context, uint64_t address);
	void *context;
	void (*on_first_write)(void *context, uint64_t address); /* may be NULL */
};

enum access_flag {
	ACCESS_LOAD = 1,
	ACCESS_STORE = 2,
	ACCESS_FETCH = 4,
	ACCESS_PREFETCH = 8,
	ACCESS_FORKS = 16, /* the fetched block ends in a conditional or indirect jump, or an indirect call */
};

/* A fetch covers one run of a whole block, and comes before that block's loads and stores. */
struct memory_access {
	uint64_t instruction, address;
	uint32_t size;
	uint32_t flags; /* of enum access_flag */
};

/* Accesses arrive in order, before the outcome is known. */
struct access_sink {
	void (*consume)(void *context, const struct memory_access *accesses, size_t count); /* NULL for no stream */
	void *context;
	uint64_t limit; /* the stream stops after about this many; 0 for never */
};

/* Registers that the thread had at some moment inside the window. */
struct waypoint {
	uint64_t gpr[GPR_COUNT], rip;
	uint64_t latest; /* replay gives up if it has not come by after so many instructions; 0 for never */
};

/* Half of a pointer or of a long moves as the whole does. */
struct followed_word {
	uint64_t address;
	uint32_t value;
	uint16_t rises, falls; /* from one look to the next; a leap is both */
	bool counts_by_one;    /* whenever it has changed, since the trace found it */
};

/* The caller may give some, with their values at the start. A trace adds others that it changes, and keeps looking. */
struct followed_words {
	size_t count;
	uint64_t spacing; /* instructions between the first looks */
	unsigned looks;
	struct followed_word items[MOST_FOLLOWED_WORDS];
};

/* Whether a counter could have moved so far. */
static inline bool is_a_step(int32_t change)
{
	return change && change > -(1 << 24) && change < 1 << 24;
}

/* An instruction at one depth of the stack. */
struct checkpoint {
	uint64_t rip, stack_pointer;
	size_t stack_size; /* to show, up to MOST_SIGHTED_BYTES */
};

/* A trace's state at one of its checkpoints. */
struct sighting {
	unsigned checkpoint;
	uint64_t instructions; /* run before it */
	const uint64_t *gpr;
	const unsigned char *stack;
};

/* From 2^-64 to 2^64. Counters and pointers are nearly always outside that. */
static inline bool is_ordinary_single(uint32_t bits)
{
	return (bits >> 29 & 3) == 1 || (bits >> 29 & 3) == 2;
}

static inline bool looks_like_a_float(uint64_t value)
{
	unsigned exponent = value >> 52 & 0x7ff;

	return value >> 32 ? exponent >= 0x380 && exponent < 0x480 : is_ordinary_single(value);
}

struct window {
	/* With no end, the result is a trace: whatever lies ahead, up to the limit or a system call. */
	const struct machine_state *start, *end;
	/* Iterations of counted loops, once the access stream has ended, and reads of floating-point data that steers
	 * nothing. */
	bool may_skip;
	bool is_from_a_sample; /* the start's floating-point values and its red zone are not the real ones */
	/* More than the thread can have run in the window's time. A tight bound makes inconclusive windows cheaper. */
	uint64_t instruction_limit;
	/* An end that comes up sooner, or any if this is 0, is believed only if it does not come again by the limit. */
	uint64_t credible_from;
	bool cannot_repeat; /* the real thread stopped the first time that it came to the end's instruction */
	struct page_source pages;
	const struct waypoint *waypoint; /* may be NULL */

	/* For a trace. */
	double start_time; /* by clock_now(); its clock stands still there */
	struct access_sink accesses;
	struct followed_words *words; /* may be NULL */
	const struct checkpoint *checkpoints;
	unsigned checkpoint_count;
	void (*on_sighting)(void *context, const struct sighting *sighting);

	/* Each may be NULL. The first is asked every few thousand instructions, or oftener. */
	bool (*is_out_of_time)(void *context, uint64_t instructions);
	/* Before replay begins again. The accesses, words and sightings so far are then void. */
	void (*start_over)(void *context);
	double *translating; /* may be NULL; grows by the seconds that go to translating code */
	void *context;
};

enum window_outcome {
	WINDOW_VERIFIED,
	WINDOW_REPEATS,	      /* the end state comes up more than once, so reaching it proves nothing */
	WINDOW_LIMIT,	      /* the end state did not come up */
	WINDOW_SYSTEM_CALL,   /* the path met one, and not in the end state */
	WINDOW_MISSING_PAGE,  /* also where stale data has led the path astray */
	WINDOW_UNSUPPORTED,   /* an instruction that is invalid, privileged or not modelled */
	WINDOW_FAULT,	      /* such as a division by zero */
	WINDOW_UNPREDICTABLE, /* it read a clock, a random number or the CPU's identity; a trace goes on */
	WINDOW_RED_ZONE,      /* it counts there, and began at a sample */
	WINDOW_OUTCOME_COUNT
};

/* As defined for PROGINF. */
struct work {
	uint64_t instructions, vector_instructions, vector_elements, vector_load_elements, fma_elements, flops;
	uint64_t load_bytes, store_bytes;
	uint64_t loads, stores;
};

enum instruction_flag { INSTRUCTION_LOADS = 1, INSTRUCTION_STORES = 2, INSTRUCTION_VECTOR = 4 };

struct block_instruction {
	uint16_t offset; /* from the block's address */
	uint8_t length;
	uint8_t flags; /* of enum instruction_flag */
};

/* Straight-line code. Blocks may overlap, and the one that the window's end cuts short is listed again. */
struct executed_block {
	uint64_t address, runs;
	struct work work; /* of all the runs, with masks and repeat counts applied */
	const struct block_instruction *instructions;
	uint32_t instruction_count, size;
	const unsigned char *code;
	float *note; /* the caller's own: 0 at first, and kept for as long as the code stays the same */
};

struct call_target {
	uint64_t address;
	uint64_t calls; /* directly, by pointer or through a PLT stub; the stubs themselves are not listed */
	uint64_t jumps; /* unconditional ones, which are tail calls if the address is a function's first byte */
};

struct touched_page {
	uint64_t address;
	bool written, missing;
};

/* The arrays belong to the interpreter and last until its next run. */
struct window_result {
	enum window_outcome outcome;
	uint64_t interpreted; /* instructions, with retries and looking ahead, but not those skipped: what it cost */

	const struct touched_page *pages; /* data pages in order of first use, whatever the outcome */
	size_t page_count;

	/* Only for WINDOW_VERIFIED, and for a trace. */
	bool exact; /* not even floating-point data or words that other threads write differed at the end */
	bool passed_waypoint;
	uint64_t before_waypoint; /* instructions */
	bool followed_words;
	struct work total;
	const struct executed_block *blocks;
	size_t block_count;
	const struct call_target *targets;
	size_t target_count;
};
