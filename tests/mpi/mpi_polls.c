/*
 * A rank that calls MPI as fast as it can. With "threads", several take in messages of known sizes with every kind of
 * test; with "session", they do so in a session, after the program has begun with one thread. With "exchange", it sends
 * to itself. Otherwise it probes in vain for 0.4 s and computes for 0.8 s, by turns.
 */
#include "tests/mpi/ranks.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

#define THREADS 3
#define REQUESTS 3
#ifndef ROUNDS
#define ROUNDS 100
#define VAIN_POLLS 100
#endif
#define KINDS_OF_TEST 5

static MPI_Comm self;

/* Returns how many requests it completed. */
static inline int test_once(int kind, MPI_Request *requests)
{
	int done, indices[REQUESTS], count = 0;

	switch (kind) {
	case 0:
		for (int i = 0; i < REQUESTS; i++) {
			int active = requests[i] != MPI_REQUEST_NULL;

			MPI_Test(&requests[i], &done, MPI_STATUS_IGNORE);
			count += active && done;
		}
		return count;
	case 1:
		MPI_Testany(REQUESTS, requests, indices, &done, MPI_STATUS_IGNORE);
		return done;
	case 2:
		MPI_Testsome(REQUESTS, requests, &count, indices, MPI_STATUSES_IGNORE);
		return count;
	case 3:
		for (int i = 0; i < REQUESTS; i++) {
			MPI_Testany(1, &requests[i], indices, &done, MPI_STATUS_IGNORE);
			count += *indices != MPI_UNDEFINED;
		}
		return count;
	default:
		MPI_Testall(REQUESTS, requests, &done, MPI_STATUSES_IGNORE);
		return done * REQUESTS;
	}
}

CALLER post(MPI_Request *requests, char (*buffers)[REQUESTS], int tag)
{
	for (int i = 0; i < REQUESTS; i++)
		MPI_Irecv(buffers[i], REQUESTS, MPI_BYTE, 0, tag, self, &requests[i]);
}

CALLER deliver(int tag)
{
	for (int bytes = 1; bytes <= REQUESTS; bytes++) {
		MPI_Request request;

		MPI_Isend("abc", bytes, MPI_BYTE, 0, tag, self, &request);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
}

static void *receive_by_polling(void *tag)
{
	for (int round = 0; round < ROUNDS * KINDS_OF_TEST; round++) {
		MPI_Request requests[REQUESTS];
		char buffers[REQUESTS][REQUESTS];

		post(requests, buffers, *(int *)tag);
		for (int polls = 0, completed = 0; completed < REQUESTS; polls++) {
			if (polls == VAIN_POLLS)
				deliver(*(int *)tag);
			completed += test_once(round % KINDS_OF_TEST, requests);
		}
		EXPECT(!memcmp(buffers[REQUESTS - 1], "abc", REQUESTS));
	}
	return NULL;
}

static void receive_in_threads(void)
{
	pthread_t ids[THREADS];
	int tags[THREADS];

	for (int i = 0; i < THREADS; i++) {
		tags[i] = i;
		pthread_create(&ids[i], NULL, receive_by_polling, &tags[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(ids[i], NULL);
}

static void receive_in_session(void)
{
#ifdef MPI_SESSION_NULL
	MPI_Session session;
	MPI_Group group;
	MPI_Info info;
	int found;

	MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
	MPI_Info_create(&info);
	MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
	MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
	MPI_Group_from_session_pset(session, "mpi://SELF", &group);
	MPI_Comm_create_from_group(group, "self", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &self);
	receive_in_threads();
	MPI_Comm_free(&self);
	MPI_Group_free(&group);
	MPI_Session_finalize(&session);
#endif
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

CALLER probe_in_vain(double seconds)
{
	int found;

	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (int i = 0; i < 10000; i++)
			MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &found, MPI_STATUS_IGNORE);
}

CALLER exchange(double seconds)
{
	int out = 0, in;

	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (int i = 0; i < 10000; i++)
			MPI_Sendrecv(&out, 1, MPI_INT, 0, 0, &in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

CALLER compute(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (volatile int i = 0; i < 1000000; i++)
			continue;
}

int main(int argc, char **argv)
{
	int threaded = argc > 1 && !strcmp(argv[1], "threads"), level;

	MPI_Init_thread(&argc, &argv, threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
	if (threaded) {
		self = MPI_COMM_SELF;
		receive_in_threads();
	} else if (argc > 1 && !strcmp(argv[1], "session")) {
		receive_in_session();
	} else if (argc > 1 && !strcmp(argv[1], "exchange")) {
		exchange(1);
	} else {
		for (int i = 0; i < 4; i++) {
			probe_in_vain(0.1);
			compute(0.2);
		}
	}
	return MPI_Finalize();
}
