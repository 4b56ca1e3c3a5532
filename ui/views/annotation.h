/* One function's source and assembly with their times, and the user's place in them. */
#pragma once

#include "inspect/heat.h"
#include "inspect/inspector.h"
#include "ui/state/keys.h"
#include "ui/state/scene.h"

enum side { SIDE_SOURCE, SIDE_ASSEMBLY, SIDE_COUNT };

struct pane {
	int cursor, top;
	bool recentre;			    /* at the next frame, which knows the height */
	int first_line, height, start, end; /* on the screen, in the last frame */
};

/* Zeroed is closed. */
struct annotation {
	struct inspection *inspection;
	const struct listing *listing; /* NULL while it is being read */
	struct heat heat;
	uint64_t chosen_loop;  /* its address, or 0 for the hottest */
	unsigned long version; /* of the figures behind the heat */
	struct pane panes[SIDE_COUNT];
	enum side side; /* that the keys move */
	bool zoomed;	/* the other side is hidden */
	bool shows_changed_source;
	bool from_thread; /* opened from one thread's functions, though the samples are those of all */
};

void annotation_open(struct annotation *annotation, const struct scene *scene, const struct function *function);
void annotation_open_loop(struct annotation *annotation, const struct scene *scene, const struct loop *loop);
/* Once there is a listing. It marks the machine loop at that address from then on. */
void annotation_go_to_loop(struct annotation *annotation, const struct scene *scene, uint64_t address);
void annotation_close(struct annotation *annotation);
/* Takes up a finished listing and new figures. It must precede any other use in a scene. */
void annotation_refresh(struct annotation *annotation, const struct scene *scene);
void annotation_obey(struct annotation *annotation, enum command command, struct input input);
bool annotation_offers(const struct annotation *annotation, enum command command);
const char *annotation_label(const struct annotation *annotation, enum command command); /* NULL for the usual one */

int annotation_length(const struct annotation *annotation, enum side side);
bool annotation_shows_text_of(const struct annotation *annotation, const struct source_file *file);
/* The first file in that state, or NULL; and how many there are. */
const struct source_file *annotation_files_in(const struct annotation *annotation, enum file_state state, int *count);

static inline bool annotation_is_open(const struct annotation *annotation)
{
	return annotation->inspection;
}
