/* One busy thread, and a sleeping one named by each argument. Runs for as long as the file "running" exists. */
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

__attribute__((noinline)) static void *churn(void *name)
{
	prctl(PR_SET_NAME, name);
	for (volatile unsigned turns = 0;; turns++)
		continue;
	return NULL;
}

static void *doze(void *name)
{
	prctl(PR_SET_NAME, name);
	pause();
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	for (int i = 0; i < argc; i++)
		if (pthread_create(&thread, NULL, i ? doze : churn, i ? argv[i] : "busy"))
			return 1;
	while (access("running", F_OK) == 0)
		usleep(50000);
	return 0;
}
