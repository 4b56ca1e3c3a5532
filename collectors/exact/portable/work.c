#include "collectors/exact/work.h"

quantity_set exact_work_quantities(void)
{
	return 0;
}

bool exact_work_classify(struct code_place place, struct exact_work *work)
{
	(void)place, (void)work;
	return false;
}

bool exact_work_may_be_call(struct code_place place)
{
	(void)place;
	return true;
}
