#include "procfs/cpu_stat.h"

#include "base/file.h"
#include "procfs/cpu_limit.h"

#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, COLUMN_COUNT };

static double read_throttle_file(const struct cpus *cpus, size_t cpu, enum level level, const char *name)
{
	return file_number("%s/sys/devices/system/cpu/cpu%zu/thermal_throttle/%s_%s", cpus->root, cpu,
			   level == LEVEL_CORE ? "core" : "package", name);
}

static struct throttling read_throttling(const struct cpus *cpus, size_t cpu, enum level level)
{
	struct throttling found = {0};

	if (cpus->has_thermal)
		found.episodes = read_throttle_file(cpus, cpu, level, "throttle_count");
	if (found.episodes != 0)
		found.seconds = read_throttle_file(cpus, cpu, level, "throttle_total_time_ms") * 1e-3;
	if (cpus->has_power_limits)
		found.power_limit_events = read_throttle_file(cpus, cpu, level, "power_limit_count");
	return found;
}

static struct cpu_reading growth_between(const struct cpu_reading *before, const struct cpu_reading *now)
{
	struct cpu_reading growth = {fmax(0, now->busy - before->busy), fmax(0, now->steal - before->steal)};

	for (enum level level = 0; level < LEVEL_COUNT; level++) {
		const struct throttling *from = &before->levels[level], *to = &now->levels[level];

		growth.levels[level] = (struct throttling){fmax(0, to->episodes - from->episodes),
							   fmax(0, to->seconds - from->seconds),
							   fmax(0, to->power_limit_events - from->power_limit_events)};
	}
	return growth;
}

/* Returns the busy time. */
static double parse_columns(char *text, double seconds[COLUMN_COUNT])
{
	for (int i = 0; i < COLUMN_COUNT; i++)
		seconds[i] = (double)strtoull(text, &text, 10) / sysconf(_SC_CLK_TCK);
	return seconds[USER] + seconds[NICE] + seconds[SYSTEM] + seconds[IRQ] + seconds[SOFTIRQ];
}

struct machine_time machine_time_now(void)
{
	AUTO_FCLOSE FILE *stream = fopen("/proc/stat", "re");
	double seconds[COLUMN_COUNT];
	char line[512];

	if (!stream || !fgets(line, sizeof(line), stream) || strncmp(line, "cpu ", 4) != 0)
		return (struct machine_time){0};
	double busy = parse_columns(line + 4, seconds);
	return (struct machine_time){busy, seconds[IRQ] + seconds[SOFTIRQ] + seconds[STEAL]};
}

static void read_cpu(struct cpus *cpus, char *line)
{
	size_t number = strtoul(line, &line, 10);
	double seconds[COLUMN_COUNT];

	if (number >= CPU_LIMIT)
		return;
	double busy = parse_columns(line, seconds);
	struct cpu_reading now = {busy, seconds[STEAL]};
	for (enum level level = 0; level < LEVEL_COUNT; level++)
		now.levels[level] = read_throttling(cpus, number, level);

	while (cpus->by_number.count <= number)
		(void)ARRAY_PUSH(cpus->by_number);
	struct cpu *cpu = &cpus->by_number.items[number];
	/* One that was offline until now brings all that it did earlier. */
	if (!cpu->seen)
		*cpu = (struct cpu){.latest = now, .seen = true};
	cpu->growth = growth_between(&cpu->latest, &now);
	cpu->latest = now;
	cpus->has_steal = true;
}

void cpus_read(struct cpus *cpus)
{
	AUTO_FREE char *path = string_format("%s/proc/stat", cpus->root);
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	char line[512];

	/* One that has gone offline has no line. */
	ARRAY_FOR_EACH (cpu, cpus->by_number)
		cpu->growth = (struct cpu_reading){0};
	while (stream && fgets(line, sizeof(line), stream) && !strncmp(line, "cpu", 3))
		if (isdigit((unsigned char)line[3]))
			read_cpu(cpus, line + 3);
}

void cpus_init(struct cpus *cpus, const char *root)
{
	*cpus = (struct cpus){.root = root};
	cpus->has_thermal = !isnan(read_throttle_file(cpus, 0, LEVEL_CORE, "throttle_total_time_ms"));
	cpus->has_power_limits = !isnan(read_throttle_file(cpus, 0, LEVEL_CORE, "power_limit_count"));
	cpus_read(cpus);
}

void cpus_deinit(struct cpus *cpus)
{
	free(cpus->by_number.items);
}

struct cpu_reading cpus_growth(const struct cpus *cpus, int cpu)
{
	return (size_t)cpu < cpus->by_number.count ? cpus->by_number.items[cpu].growth : (struct cpu_reading){0};
}

double cpus_degrees_below_limit(const struct cpus *cpus, size_t cpu)
{
	double package = file_number("%s/sys/devices/system/cpu/cpu%zu/topology/physical_package_id", cpus->root, cpu);
	AUTO_FREE char *pattern =
		string_format("%s/sys/devices/platform/coretemp.%.0f/hwmon/hwmon*", cpus->root, package);
	glob_t found = {0};
	double millidegrees = NAN;

	/* The first sensor is the package's. */
	if (!glob(pattern, 0, NULL, &found))
		millidegrees =
			file_number("%s/temp1_crit", *found.gl_pathv) - file_number("%s/temp1_input", *found.gl_pathv);
	globfree(&found);
	return millidegrees * 1e-3;
}
