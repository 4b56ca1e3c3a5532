/* The report as it would be printed now. */
#include "report/formats.h"
#include "ui/terminal/width.h"
#include "ui/views/view.h"
#include "ui/widgets/page.h"

#include <string.h>

struct report_state {
	struct page page;
	unsigned long version;
	enum mode mode;
};

static void deinit(void *state)
{
	page_deinit(&((struct report_state *)state)->page);
}

/* On a narrow screen the gap after a label gives way, so that the figure stays on its line. */
static void add_line(struct page *page, char *line)
{
	char *gap = strstr(line, " :  ");
	int excess = text_width(line) + PAGE_MARGIN - page->width;

	if (gap && excess > 0) {
		gap += strlen(" : ");
		const char *rest = gap + smaller(excess, (int)strspn(gap, " "));
		memmove(gap, rest, strlen(rest) + 1);
	}
	page_add(page, STYLE_PLAIN, line);
}

static void compose(struct page *page, const struct scene *scene, int width)
{
	struct proginf_style style = proginf_style_of(scene->settings);

	style.mode = scene->mode;
	style.full_names = !scene->names;
	AUTO_FREE char *text = proginf_text(scene->whole, style);
	page_restart(page, width);
	for (char *rest = text + strspn(text, "\n"); rest && *rest;)
		add_line(page, strsep(&rest, "\n"));
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct report_state *view = state;

	if (view->version != scene->figures->version || view->mode != scene->mode || view->page.width != area.width)
		compose(&view->page, scene, area.width);
	view->version = scene->figures->version;
	view->mode = scene->mode;
	page_draw_titled(&view->page, area, scene_is_live(scene) ? "The whole run so far" : "The whole run");
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	(void)scene;
	(void)input;
	page_scroll(&((struct report_state *)state)->page, command);
}

const struct view report_view = {
	.name = "Report",
	.number = '7',
	.state_size = sizeof(struct report_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
};
