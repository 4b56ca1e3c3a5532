/* --roofline: times small loops on one core, for about a second. */
#pragma once

#include "model/profile.h"

/* Fills in profile->roofline, and adds a note with the ceilings and the reason for any that is missing. */
void roofline_measure(struct profile *profile);
