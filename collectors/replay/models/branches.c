#include "collectors/replay/models/branches.h"

#include "base/memory.h"

/* A prime. Unlike a hash, it never takes the two ways of a short branch for the same. */
#define TARGET_MODULUS 65521

static uint64_t scramble(uint64_t number)
{
	number *= UINT64_C(0x9e3779b97f4a7c15);
	return (number ^ number >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static void learn(struct branch_entry *entry, uint16_t target)
{
	bool is_right = entry->target == target;

	if (!entry->is_confirmed)
		entry->target = target;
	entry->is_confirmed = is_right;
}

enum prediction branch_predict(struct branch_predictor *predictor, uint64_t from, uint64_t to)
{
	static const uint64_t history_masks[] = {0, 0xff, 0xffffff, UINT64_MAX};
	struct branch_entry *room = NULL;
	uint16_t target = to % TARGET_MODULUS;
	uint16_t tag_for_room = 0;
	enum prediction prediction = PREDICTION_NONE;

	for (size_t i = 0; i < COUNT_OF(history_masks); i++) {
		uint64_t hash = scramble(scramble(from) + scramble(i) + (predictor->history & history_masks[i]));
		struct branch_entry *entry = &predictor->entries[(hash >> 32) % SITE_SLOTS];
		uint16_t tag = hash >> 48 | 1;

		if (entry->tag == tag) {
			if (!i || entry->is_confirmed)
				prediction = entry->target == target ? PREDICTION_RIGHT : PREDICTION_WRONG;
			learn(entry, target);
		} else if (!room) {
			room = entry;
			tag_for_room = tag;
		}
	}
	if (room && prediction != PREDICTION_RIGHT)
		*room = (struct branch_entry){tag_for_room, target};
	predictor->history = predictor->history << 2 ^ scramble(to) >> 56;
	return prediction;
}
