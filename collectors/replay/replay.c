#include "collectors/replay/replay.h"

#include "base/clock.h"
#include "base/segment.h"
#include "collectors/replay/attribution.h"
#include "collectors/replay/capture/truce.h"
#include "collectors/replay/estimate/contexts.h"
#include "collectors/replay/estimate/estimator.h"
#include "collectors/replay/estimate/recording.h"
#include "collectors/replay/helper/helper.h"
#include "collectors/replay/loop_estimates.h"
#include "collectors/replay/loop_records.h"
#include "collectors/replay/outcomes.h"
#include "collectors/stacks/registers.h"
#include "procfs/process_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/socket.h>

/* Threads that wait for each other use less once the helper delays one, which must not make their CPUs look free. */
#define SHARE_THAT_HOLDS_A_CPU 0.4

struct replay {
	char *why_no_helper;
	pid_t helper;
	int socket;
	bool helper_ended;
	struct truce *truce; /* or NULL */
	size_t next_candidate;
	struct attribution attribution;
	struct outcomes outcomes;
	struct map pauses; /* since the last interval */
	struct estimator estimator;
	struct loop_estimates loop_estimates;
	struct loop_records loop_records;
	FILE *recording; /* or NULL */
};

struct replay *replay_create(const struct replay_options *options)
{
	struct replay *replay = allocate(sizeof(*replay));
	struct replay_options for_helper = *options;
	const char *recording = getenv(RECORDING_VARIABLE);

	estimator_init(&replay->estimator, 1 / options->sample_frequency, clock_now());
	loop_estimates_init(&replay->loop_estimates, 1 / options->sample_frequency, clock_now());
	replay->truce = segment_create(sizeof(*replay->truce), &for_helper.truce);
	replay->why_no_helper = helper_start(&for_helper, &replay->helper, &replay->socket);
	/* A probe would only find no page that it can read. */
	if (process_memory_is_forbidden())
		outcomes_add(&replay->outcomes, &(struct attempt){.outcome = ATTEMPT_PTRACE_REFUSED});
	replay->recording = recording ? fopen(recording, "we") : NULL;
	return replay;
}

static void end_helper(struct replay *replay)
{
	if (replay->socket < 0)
		return;
	helper_end(replay->helper, replay->socket);
	replay->socket = -1;
	replay->helper_ended = true;
}

void replay_destroy(struct replay *replay)
{
	end_helper(replay);
	shmdt(replay->truce);
	estimator_deinit(&replay->estimator);
	loop_estimates_deinit(&replay->loop_estimates);
	loop_records_deinit(&replay->loop_records);
	attribution_deinit(&replay->attribution);
	map_clear(&replay->pauses);
	cleanup_fclose(&replay->recording);
	free(replay->why_no_helper);
	free(replay);
}

bool replay_has_a_cpu_left(const struct replay_candidate *candidates, size_t count, int cpus)
{
	double load = 0;

	for (size_t i = 0; i < count; i++)
		load += candidates[i].user_share > SHARE_THAT_HOLDS_A_CPU ? 1 : candidates[i].user_share;
	return cpus - load > SHARE_THAT_HOLDS_A_CPU;
}

void replay_set_candidates(struct replay *replay, const struct replay_candidate *candidates, size_t count,
			   bool spare_core, struct latest_samples latest)
{
	struct candidates_packet packet = {.spare_core = spare_core, .hints.need = replay->estimator.need};

	aims_offer_functions(&packet.hints, &replay->estimator.evidence, latest);
	loop_estimates_aim(&replay->loop_estimates, latest, &packet.hints);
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

void replay_note_sleep(struct replay *replay)
{
	truce_end_work(replay->truce);
}

void replay_note_waking(struct replay *replay)
{
	truce_begin_work(replay->truce);
}

static void take_attempt(struct replay *replay, const struct attempt *attempt, struct locator locator)
{
	struct attribution *attribution = &replay->attribution;
	const struct stretch *stretch = attempt->outcome < ATTEMPT_MISSED ? &attempt->stretch : NULL;

	outcomes_add(&replay->outcomes, attempt);
	aims_count(&replay->estimator.evidence, attempt->aimed_at, attempt->outcome == ATTEMPT_VERIFIED);
	aims_count(&replay->loop_estimates.estimator.evidence, attempt->aimed_at, attempt->outcome == ATTEMPT_VERIFIED);
	pauses_note(&replay->pauses, attempt->stretch.thread, attempt->pauses);
	loop_records_end_trace(&replay->loop_records, stretch, attempt->sizes, locator);
	if (stretch)
		loop_estimates_add(&replay->loop_estimates, stretch, attribution->pieces.items,
				   attribution->pieces.count, locator);
	attribution_split(attribution, stretch, locator);
	if (!attribution->parts.count)
		return;
	if (replay->recording)
		record_stretch(replay->recording, &attempt->stretch, attribution->parts.items,
			       attribution->parts.count);
	evidence_add(&replay->estimator.evidence, &attempt->stretch, attribution->parts.items,
		     attribution->parts.count);
}

static void take_packet(struct replay *replay, const struct report_packet *packet, struct locator locator)
{
	struct findings *arriving = &replay->loop_records.arriving;

	if (packet->kind == REPORT_ATTEMPT)
		take_attempt(replay, &packet->attempt, locator);
	else if (packet->kind == REPORT_PIECES)
		attribution_add_pieces(&replay->attribution, packet->pieces, packet->count);
	for (size_t i = 0; packet->kind == REPORT_BLOCKS && i < packet->count; i++)
		*ARRAY_PUSH(arriving->blocks) = packet->blocks[i];
	for (size_t i = 0; packet->kind == REPORT_ACCESSES && i < packet->count; i++)
		*ARRAY_PUSH(arriving->accesses) = packet->accesses[i];
}

static void take_sample(const struct stop_sample *sample, struct sample_sink sink)
{
	uint64_t registers[REGISTER_LIMIT];
	size_t from = 0, to = 0;

	for (uint64_t left = architecture_here()->sampled_registers; left; left &= left - 1, from++)
		if (left & -left & register_layout.sampled)
			registers[to++] = sample->registers[from];
	sink.add(sink.context,
		 &(struct plain_sample){sample->thread.pid,
					sample->thread.tid,
					sample->time * 1e9,
					sample->period * 1e9,
					sample->address,
					{registers, sample->stack, sample->stack_size, .python = &sample->python},
					sample->ticks});
}

static char *explain_end(const struct attempt *last_obstacle)
{
	return last_obstacle->outcome == ATTEMPT_NO_INTERPRETER
		       ? helper_explain_failure(last_obstacle->error_number)
		       : string_copy("replay's helper process has ended; run pftop again");
}

void replay_receive(struct replay *replay, struct locator locator, struct sample_sink samples)
{
	struct report_packet packet;

	while (replay->socket >= 0) {
		ssize_t size = recv(replay->socket, &packet, sizeof(packet), MSG_DONTWAIT);

		if (size > 0 && packet.kind == REPORT_SAMPLE) {
			take_sample(&packet.sample, samples);
		} else if (size > 0) {
			take_packet(replay, &packet, locator);
		} else if (size < 0 && errno == EAGAIN) {
			return;
		} else if (!size || errno != ECONNRESET) { /* which comes once, ahead of the helper's last packets */
			end_helper(replay);
			replay->why_no_helper = explain_end(&replay->outcomes.obstacle);
		}
	}
}

bool replay_estimate(struct replay *replay, const struct sampled_time *times, size_t count, struct profile *interval)
{
	pauses_report(&replay->pauses, interval);
	if (replay->why_no_helper) {
		profile_note(interval, "replay", replay->helper_ended, replay->why_no_helper);
		replay_explain_absence(interval, replay->why_no_helper);
		return replay->outcomes.counts[ATTEMPT_VERIFIED] || replay->outcomes.counts[ATTEMPT_PACED];
	}
	AUTO_FREE struct sampled *samples = attribution_describe_samples(&replay->attribution, times, count);
	double now = clock_now();

	if (replay->recording)
		record_interval(replay->recording, samples, count, replay->estimator.sample_period, now);
	estimator_report(&replay->estimator, samples, count, now, interval);
	loop_estimates_report(&replay->loop_estimates, times, samples, count, now, interval);
	loop_records_report(&replay->loop_records, replay->estimator.sample_period, interval);
	attribution_share_out_misses(&replay->attribution, times, count, interval);
	return outcomes_explain(&replay->outcomes, interval);
}

void replay_revise(struct replay *replay, enum revising revising, struct profile *interval)
{
	interval->revision = estimator_revise(&replay->estimator, revising);
	loop_estimates_revise(&replay->loop_estimates, revising, interval);
}

struct context_rates replay_rates_in_context(void *replay, const struct symbol *symbol, uint64_t context, double share)
{
	return estimator_rates_in_context(&((struct replay *)replay)->estimator, symbol, context, share);
}
