#include "report/snapshot_set.h"

#include "model/merge.h"
#include "report/snapshot.h"

struct profile *snapshots_read_merged(char *const *paths, struct error *error)
{
	struct profile *merged = snapshot_read(*paths, error);

	while (merged && *++paths) {
		struct profile *next = snapshot_read(*paths, error);

		if (!next) {
			profile_destroy(merged);
			return NULL;
		}
		profile_merge(merged, next);
		profile_destroy(next);
		profile_note(merged, "merge", false,
			     "Several runs are merged as if side by side: times and counts add up, while elapsed time "
			     "and peaks are the largest of any run. The command and the machine are the first run's.");
	}
	return merged;
}
