/* Once a library has been deleted or replaced, only root can still open it. Others must read it from memory. */
#pragma once

#include "symbols/maps.h"

/* An ELF file with only the library's program headers, build ID and exported symbols; or -1. */
int loaded_image_open(pid_t tid, uint64_t device, uint64_t inode);
