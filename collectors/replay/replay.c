#include "collectors/replay/replay.h"

#include "base/clock.h"
#include "collectors/replay/estimator.h"
#include "collectors/replay/helper.h"
#include "collectors/replay/outcomes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Threads that wait for each other use less once the helper delays one, which must not make their CPUs look free. */
#define SHARE_THAT_HOLDS_A_CPU 0.4
#define SHARE_FOR_THE_HELPER 0.5

struct replay {
	const char *why_no_helper;
	pid_t helper;
	int socket;
	size_t next_candidate;
	ARRAY(struct piece) pieces; /* of the window that is arriving */
	struct outcomes outcomes;
	struct estimator estimator;
};

struct replay *replay_create(const struct replay_options *options)
{
	struct replay *replay = allocate(sizeof(*replay));

	estimator_init(&replay->estimator, options);
	replay->why_no_helper = helper_start(options, &replay->helper, &replay->socket);
	return replay;
}

static void end_helper(struct replay *replay)
{
	if (replay->socket < 0)
		return;
	/* Unlike closing, this reaches the helper even while a forked child still has the descriptor. */
	shutdown(replay->socket, SHUT_RDWR);
	close(replay->socket);
	replay->socket = -1;
	waitpid(replay->helper, NULL, 0);
}

void replay_destroy(struct replay *replay)
{
	end_helper(replay);
	estimator_deinit(&replay->estimator);
	free(replay->pieces.items);
	free(replay);
}

bool replay_has_a_cpu_left(const struct replay_candidate *candidates, size_t count, int cpus)
{
	double load = 0;

	for (size_t i = 0; i < count; i++)
		load += candidates[i].user_share > SHARE_THAT_HOLDS_A_CPU ? 1 : candidates[i].user_share;
	return load + SHARE_FOR_THE_HELPER < cpus;
}

void replay_set_candidates(struct replay *replay, const struct replay_candidate *candidates, size_t count,
			   bool spare_core)
{
	struct candidates_packet packet = {.spare_core = spare_core};

	/* More threads than fit take turns. */
	while (packet.count < count && packet.count < PACKET_CANDIDATES)
		packet.candidates[packet.count++] = candidates[replay->next_candidate++ % count];
	if (replay->socket >= 0)
		send(replay->socket, &packet,
		     offsetof(struct candidates_packet, candidates) + packet.count * sizeof(*candidates),
		     MSG_DONTWAIT | MSG_NOSIGNAL);
}

int replay_descriptor(const struct replay *replay)
{
	return replay->socket;
}

static void take_packet(struct replay *replay, const struct report_packet *packet, struct locator locator)
{
	if (packet->kind == REPORT_PIECES) {
		for (size_t i = 0; i < packet->piece_count; i++)
			*ARRAY_PUSH(replay->pieces) = packet->pieces[i];
		return;
	}
	outcomes_add(&replay->outcomes, &packet->attempt);
	if (packet->attempt.idle_address)
		estimator_mark_idle(&replay->estimator, packet->attempt.thread.pid, packet->attempt.idle_address);
	if (packet->attempt.outcome == ATTEMPT_VERIFIED)
		evidence_add(&replay->estimator.evidence, &packet->attempt, replay->outcomes.failure_share,
			     replay->pieces.items, replay->pieces.count, locator);
	replay->pieces.count = 0;
}

void replay_receive(struct replay *replay, struct locator locator)
{
	struct report_packet packet;

	while (replay->socket >= 0) {
		ssize_t size = recv(replay->socket, &packet, sizeof(packet), MSG_DONTWAIT);

		if (size > 0) {
			take_packet(replay, &packet, locator);
		} else if (size < 0 && errno == EAGAIN) {
			return;
		} else {
			end_helper(replay);
			replay->why_no_helper = "replay's helper process has ended; run pftop again";
		}
	}
}

bool replay_estimate(struct replay *replay, const struct sampled_time *times, size_t count, struct profile *interval)
{
	if (replay->why_no_helper) {
		profile_note(interval, "replay", replay->helper > 0, replay->why_no_helper);
		replay_explain_absence(interval, replay->why_no_helper);
		return replay->outcomes.counts[ATTEMPT_VERIFIED];
	}
	estimator_report(&replay->estimator, times, count, clock_now(), interval);
	return outcomes_explain(&replay->outcomes, interval);
}
