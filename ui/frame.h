/* One whole picture of a session. */
#pragma once

#include "ui/session.h"

void frame_draw(struct session *session, struct area area);
