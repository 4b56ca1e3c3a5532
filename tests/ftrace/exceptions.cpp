// 1001 exceptions through two frames, threads, and recursion. The last throw and its catch each burn a known time.
#include "tests/workloads/burn.h"

#include <ftrace.h>
#include <stdexcept>
#include <thread>

namespace shapes {
struct Guard {
	~Guard() { __asm__ volatile(""); }
};

template <typename T> T factorial(T n) { return n ? n * factorial(n - 1) : 1; }

__attribute__((noinline)) void thrower(double seconds)
{
	if (seconds > 0)
		burn_seconds(seconds);
	throw std::runtime_error("thrown");
}

__attribute__((noinline)) void middle(double seconds)
{
	Guard guard;
	thrower(seconds);
}

__attribute__((noinline)) void catcher(double seconds)
{
	try {
		middle(2 * seconds);
	} catch (const std::exception &) {
		if (seconds > 0)
			burn_seconds(seconds);
	}
}
} // namespace shapes

int main()
{
	std::thread other([] { printf("%ld\n", shapes::factorial(10L)); });

	ftrace_region_begin("throwing");
	for (int i = 0; i < 1000; i++)
		shapes::catcher(0);
	shapes::catcher(0.1);
	other.join();
	return ftrace_region_end("throwing");
}
