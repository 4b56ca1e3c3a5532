/* All that replay needs to know of a processor. Another one needs only to fill this table. */
#pragma once

#include "collectors/replay/capture/window.h"
#include "collectors/stacks/registers.h"

#include <sys/types.h>

struct effect;
struct interpreter;
struct machine;

struct architecture {
	/* Registers. The mask is for perf's sample_regs_user, and `sampled` is what a sample then holds. */
	uint64_t sampled_registers;
	void (*load_sampled)(struct machine_state *state, const uint64_t *sampled);
	void (*store_sampled)(const struct machine_state *state, uint64_t *sampled);
	/* Of a thread in a ptrace stop. False also for one that runs 32-bit code. */
	bool (*read_state)(pid_t tid, struct machine_state *state);
	/* Of a thread at a function's entry; 0 if it cannot be read. */
	uint64_t (*return_address)(pid_t pid, const struct machine_state *state);
	/* If the stop has made a system call fail with EINTR, that is made again instead. */
	void (*restart_interrupted_call)(pid_t tid);
	/* Lets a stopped thread run until it is about to make a system call, and there takes it back by one
	 * instruction. */
	bool (*run_to_a_call)(pid_t tid, bool is_filtered);
	void (*step_back_from_call)(pid_t tid);

	/* The interpreter. Creating one may give NULL, with errno set. */
	struct interpreter *(*create)(void);
	void (*destroy)(struct interpreter *interpreter);
	size_t (*block_count)(const struct interpreter *interpreter);
	void (*run)(struct interpreter *interpreter, const struct window *window, struct window_result *result);
	/* A trace leaves this until the thread is free. False if it ran code that had changed since it was translated.
	 */
	bool (*check_trace)(struct interpreter *interpreter, struct page_source pages);

	/* The core on which the caller runs. */
	void (*measure)(struct machine *machine);
	double (*clock_hz)(const struct machine *machine);
	/* How many times slower than the models' it issues instructions just now, as when another thread shares it. */
	double (*crowding)(double clock_hz);
	/* A lower bound on one run among many, with every access a hit. Code that does not decode is left out. */
	double (*block_cycles)(const struct machine *machine, uint64_t address, const unsigned char *code, size_t size);
	/* False if the bytes are no instruction. */
	bool (*effect)(const unsigned char *code, size_t size, uint64_t address, struct effect *effect);
	/* The lowest 16 bytes of one, numbered from 0; NULL if they are not at hand. */
	const unsigned char *(*vector_register)(const struct machine_state *state, unsigned number);
	/* Whether the thread has ever computed with a subnormal number, and does not take them for zero. */
	bool (*meets_subnormals)(const struct machine_state *state);
};

/* NULL where replay has no interpreter. */
const struct architecture *architecture_here(void);
