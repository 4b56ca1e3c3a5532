/*
 * stuck FILE [POOL_THREADS]: one thread in each kind of wait, and a pool with nothing to do. It prints "ready" once all
 * have been started, and ends when its input does.
 */
#include <alloca.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POOL_THREADS 6
#define NAMED __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("" ::: "memory")

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t leader_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic pid_t leader;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static struct {
	char before[256];
	pthread_rwlock_t lock;
} catalogue = {.lock = PTHREAD_RWLOCK_INITIALIZER};
static const char *path;
static int pipe_ends[2], full_pipe[2], sockets[2];
static volatile size_t scratch_bytes = 3000;
static pid_t child;

static NAMED void post_entry(void)
{
	pthread_mutex_lock(&ledger_lock);
	NO_TAIL_CALL;
}

static NAMED void browse(void)
{
	pthread_rwlock_rdlock(&catalogue.lock);
	NO_TAIL_CALL;
}

static NAMED void claim_file(void)
{
	flock(open(path, O_RDONLY), LOCK_EX);
	NO_TAIL_CALL;
}

static NAMED void await_work(void)
{
	pthread_mutex_lock(&pool_lock);
	for (;;)
		pthread_cond_wait(&work_ready, &pool_lock);
}

/* Its frame has no fixed size, so it needs a frame pointer however it is built. */
static NAMED void read_pipe(void)
{
	if (read(pipe_ends[0], alloca(scratch_bytes), 1) < 0)
		abort();
}

/* Its frame is larger than what pftop copies. */
static NAMED void receive(void)
{
	char buffer[100000];

	recv(sockets[0], buffer, sizeof(buffer), 0);
	NO_TAIL_CALL;
}

static NAMED void poll_socket(void)
{
	pthread_mutex_lock(&leader_lock);
	leader = gettid();
	poll((struct pollfd[]){{pipe_ends[0], POLLIN}, {sockets[0], POLLIN}}, 2, -1);
	NO_TAIL_CALL;
}

static NAMED void write_pipe(void)
{
	if (write(full_pipe[1], "", 1) < 0)
		abort();
}

/* These two would take input as well. */
static NAMED void poll_output(void)
{
	poll((struct pollfd[]){{sockets[0], POLLIN}, {full_pipe[1], POLLOUT}}, 2, -1);
	NO_TAIL_CALL;
}

static NAMED void select_output(void)
{
	fd_set readable = {0}, writable = {0};

	FD_SET(sockets[0], &readable);
	FD_SET(full_pipe[1], &writable);
	select(FD_SETSIZE, &readable, &writable, NULL, NULL);
	NO_TAIL_CALL;
}

static bool make_full_pipe(void)
{
	if (pipe2(full_pipe, O_NONBLOCK))
		return false;
	while (write(full_pipe[1], "", 1) > 0)
		continue;
	return !fcntl(full_pipe[1], F_SETFL, 0);
}

static bool leader_is_asleep(void)
{
	char name[64], state = 0;

	snprintf(name, sizeof(name), "/proc/self/task/%d/stat", leader);
	FILE *file = fopen(name, "r");
	if (!file)
		return false;
	bool is_read = fscanf(file, "%*d %*s %c", &state) == 1;
	fclose(file);
	return is_read && state == 'S';
}

/* It would poll in its turn. */
static NAMED void follow(void)
{
	while (!leader_is_asleep())
		usleep(1000);
	pthread_mutex_lock(&leader_lock);
	NO_TAIL_CALL;
}

static NAMED void epoll_pipe(void)
{
	struct epoll_event event = {EPOLLIN};
	int poller = epoll_create1(0);

	epoll_ctl(poller, EPOLL_CTL_ADD, pipe_ends[0], &event);
	epoll_wait(poller, &event, 1, -1);
	NO_TAIL_CALL;
}

static NAMED void doze(void)
{
	sleep(1000);
	NO_TAIL_CALL;
}

static NAMED void reap(void)
{
	waitpid(child, NULL, 0);
	NO_TAIL_CALL;
}

static NAMED void *run(void *job)
{
	((void (*)(void))job)();
	NO_TAIL_CALL;
	return NULL;
}

static void start(void (*job)(void))
{
	pthread_t thread;
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 256 << 10);
	if (pthread_create(&thread, &small, run, job))
		abort();
}

static void await_end_of_input(void)
{
	while (getchar() != EOF)
		continue;
}

int main(int count, char **words)
{
	void (*const jobs[])(void) = {post_entry,  browse,     claim_file,  read_pipe,	  receive,
				      poll_socket, epoll_pipe, doze,	    reap,	  follow,
				      write_pipe,  write_pipe, poll_output, select_output};

	if (count < 2)
		return 2;
	path = words[1];
	if (!(child = fork())) {
		await_end_of_input();
		return 0;
	}
	if (pipe(pipe_ends) || !make_full_pipe() || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) ||
	    flock(open(path, O_CREAT | O_WRONLY, 0600), LOCK_EX))
		return 1;
	pthread_mutex_lock(&ledger_lock);
	pthread_rwlock_wrlock(&catalogue.lock);
	for (size_t i = 0; i < sizeof(jobs) / sizeof(*jobs); i++)
		start(jobs[i]);
	for (int i = count > 2 ? atoi(words[2]) : POOL_THREADS; i > 0; i--)
		start(await_work);
	puts("ready");
	fflush(stdout);
	await_end_of_input();
	return 0;
}
