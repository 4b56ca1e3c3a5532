/* Coroutines that spend 3 parts in heavy() and 1 in light(), by the thread's CPU clock. It prints both sums. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>

#define UNSEEN __attribute__((no_instrument_function))
#define INLINED UNSEEN __attribute__((always_inline)) static inline
#define SEEN __attribute__((noinline))
#define ROUNDS 200
#define STACK_BYTES 65536

static enum { BY_CONTEXT, BY_HAND, BY_LONGJMP } means;
static struct fiber {
	ucontext_t context;
	void *stack_pointer;
	jmp_buf place;
	int started;
	double seconds;
} fibers[2], home;
static struct fiber *current;

#ifdef __x86_64__
void switch_stacks(void **from, void *to);
__asm__(".text\nswitch_stacks: push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
#else
#define switch_stacks(from, to) abort()
#endif

UNSEEN static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

INLINED void burn(struct fiber *fiber, double seconds)
{
	double start = cpu_seconds();

	while (cpu_seconds() < start + seconds)
		for (volatile int i = 0; i < 3000; i++)
			;
	fiber->seconds += cpu_seconds() - start;
}

SEEN static void pass(struct fiber *from, struct fiber *to)
{
	current = to;
	if (means == BY_HAND)
		switch_stacks(&from->stack_pointer, to->stack_pointer);
	else if (means == BY_CONTEXT)
		swapcontext(&from->context, &to->context);
	else if (!_setjmp(from->place))
		to->started++ ? _longjmp(to->place, 1) : (void)setcontext(&to->context);
}

SEEN static void heavy(void)
{
	burn(&fibers[0], 300e-6);
	pass(&fibers[0], &home);
	burn(&fibers[0], 600e-6);
}

SEEN static void light(void)
{
	pass(&fibers[1], &home);
	burn(&fibers[1], 300e-6);
}

/* It never ends. */
SEEN static void run(void)
{
	for (void (*work)(void) = current == fibers ? heavy : light;;)
		work();
}

SEEN static void *resume_both(void *unused)
{
	pass(&home, &fibers[0]);
	pass(&home, &fibers[1]);
	return unused;
}

UNSEEN static void prepare(struct fiber *fiber, char *stack)
{
	void **top = (void **)(stack + STACK_BYTES);

	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
	makecontext(&fiber->context, run, 0);
	top[-10] = (void *)run;
	fiber->stack_pointer = top - 16;
}

static sigjmp_buf recovery;

SEEN static void bail_out(int signal)
{
	siglongjmp(recovery, signal);
}

SEEN static void fail(void)
{
	raise(SIGUSR1);
}

SEEN static void recover(void)
{
	if (!sigsetjmp(recovery, 1))
		fail();
	burn(&fibers[0], 900e-6);
}

/* Only the hooks, and no sample, can give its time to its caller. */
UNSEEN __attribute__((noinline)) static void burn_unseen(double seconds)
{
	burn(&fibers[0], seconds);
}

SEEN static void parse(int fails)
{
	volatile char line[8192];

	line[0] = (char)fails;
	if (line[0])
		siglongjmp(recovery, 1);
}

/* It has one stack, though parse() is as far from it as a coroutine would be. */
SEEN static void retry(void)
{
	if (!sigsetjmp(recovery, 0))
		parse(1);
	parse(0);
	burn_unseen(900e-6);
	parse(0);
}

/* A context that swapcontext() has saved can be resumed again, after its stack has been used. */
SEEN static int resume_twice(void)
{
	static ucontext_t saved, other;
	static volatile int passes;

	getcontext(&other);
	if (passes++)
		setcontext(&saved);
	swapcontext(&saved, &other);
	printf("%d\n", passes);
	if (passes++ < 3)
		setcontext(&saved);
	return 0;
}

/* NOLINTBEGIN(clang-analyzer-core.StackAddressEscape): no fiber runs once it has returned. */
int main(int argc, char **argv)
{
	static char low_stack[STACK_BYTES] __attribute__((aligned(16)));
	char high_stack[STACK_BYTES] __attribute__((aligned(16)));
	pthread_t thread;

	if (!strcmp(argv[1], "twice"))
		return resume_twice();
	means = !strcmp(argv[1], "hand") ? BY_HAND : !strcmp(argv[1], "longjmp") ? BY_LONGJMP : BY_CONTEXT;
	home.started = 1;
	prepare(&fibers[0], low_stack);
	prepare(&fibers[1], high_stack);
	sigaction(SIGUSR1, &(struct sigaction){.sa_handler = bail_out, .sa_flags = SA_ONSTACK}, NULL);
	for (int i = 0; i <= ROUNDS; i++) {
		if (!strcmp(argv[1], "handler")) {
			sigaltstack(&(stack_t){.ss_sp = i % 2 ? low_stack : high_stack, .ss_size = STACK_BYTES}, NULL);
			recover();
		} else if (!strcmp(argv[1], "large")) {
			retry();
		} else if (argc == 2) {
			resume_both(NULL);
		} else if (pthread_create(&thread, NULL, resume_both, NULL) || pthread_join(thread, NULL)) {
			return 1;
		}
	}
	printf("%f %f\n", fibers[0].seconds, fibers[1].seconds);
}
/* NOLINTEND(clang-analyzer-core.StackAddressEscape) */
