/* How much more memory this process can use before the kernel must end something. */
#pragma once

/* In bytes, on the machine and within its cgroups' limits. `root` is put before /proc and /sys; "" but in tests. */
double free_memory(const char *root);
