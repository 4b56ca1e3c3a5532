/* Spends its time below assembly that has no unwind rules and no frame pointer, on a stack full of old frames. */
#include "tests/workloads/burn.h"

void assembly(void (*callee)(void));

__asm__(".text; .type assembly, @function; assembly:"
	"push %rbp; mov $12345, %ebp; sub $2048, %rsp; call *%rdi; add $2048, %rsp; pop %rbp; ret;"
	".size assembly, . - assembly");

static void callee(void)
{
	burn_seconds(0.8);
}

__attribute__((noinline)) static void litter(int levels) /* NOLINT(misc-no-recursion) */
{
	if (levels)
		litter(levels - 1);
	__asm__ volatile("" : : : "memory");
}

__attribute__((noinline)) static void caller(void)
{
	litter(200);
	assembly(callee);
	__asm__ volatile("" : : : "memory");
}

int main(void)
{
	caller();
	return 0;
}
