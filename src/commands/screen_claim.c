#include "commands/screen_claim.h"

#include "base/clock.h"
#include "base/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#define PATIENCE_SECONDS 2.0
#define WAIT_MILLISECONDS 10

/* Each process group has these bytes of /dev/tty to lock. */
enum byte { PRESENT, ON_SCREEN, BYTES };

static struct flock lock_of(enum byte byte, short type)
{
	return (struct flock){.l_type = type, .l_start = (off_t)getpgrp() * BYTES + byte, .l_len = 1};
}

static void set_lock(int claim, enum byte byte, short type)
{
	struct flock lock = lock_of(byte, type);

	fcntl(claim, F_OFD_SETLK, &lock);
}

static bool is_anothers(int claim, enum byte byte)
{
	struct flock lock = lock_of(byte, F_WRLCK);

	return !fcntl(claim, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

int screen_claim_open(void)
{
	int claim = open("/dev/tty", O_RDONLY | O_CLOEXEC);

	set_lock(claim, PRESENT, F_RDLCK);
	return claim;
}

bool screen_claim_take(int claim)
{
	set_lock(claim, ON_SCREEN, F_RDLCK);
	if (!screen_claim_is_contested(claim))
		return true;
	screen_claim_yield(claim);
	for (double end = clock_now() + PATIENCE_SECONDS; is_anothers(claim, ON_SCREEN) && clock_now() < end;)
		poll(NULL, 0, WAIT_MILLISECONDS);
	return false;
}

bool screen_claim_is_contested(int claim)
{
	return claim >= 0 && is_anothers(claim, PRESENT);
}

void screen_claim_yield(int claim)
{
	set_lock(claim, ON_SCREEN, F_UNLCK);
}

void screen_claim_close(int *claim)
{
	fcntl(*claim, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
	close_and_forget(claim);
}
