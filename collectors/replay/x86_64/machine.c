#include "collectors/replay/x86_64/machine.h"

#include "base/cpu_cache.h"
#include "base/memory.h"
#include "collectors/replay/x86_64/chains.h"

#include <cpuid.h>
#include <math.h>

#define AMD_TLB_LEAF 0x80000006
#define INTEL_TLB_LEAF 0x18
#define TLB_WAYS 8

static void read_caches(struct machine *machine)
{
	struct cpu_cache cache;

	for (int index = 0; cpu_cache_read(&cache, "", 0, index); index++) {
		if (!(cache.ways >= 1 && cache.bytes >= cache.ways * LINE_SIZE))
			continue;
		const struct cache_shape shape = {cache.bytes / LINE_SIZE, cache.ways};
		if (cache.level == 1)
			*(cache.for_instructions ? &machine->l1i : &machine->l1d) = shape;
		else if (cache.level == 2)
			machine->l2 = shape;
		if (cache.level >= 2)
			machine->last_level_bytes = cache.bytes;
	}
}

static void set_tlb(struct cache_shape *tlb, unsigned entries)
{
	if (entries >= TLB_WAYS)
		*tlb = (struct cache_shape){entries, TLB_WAYS};
}

static void read_tlbs(struct machine *machine)
{
	unsigned eax, ebx, ecx, edx, last_subleaf = 0, unified_entries = 0;

	if (__get_cpuid(AMD_TLB_LEAF, &eax, &ebx, &ecx, &edx) && ebx) {
		/* From Zen 5 on, a flag says that the sizes are in units of 32. */
		unsigned sizes = ebx, unit = __get_cpuid(0x80000021, &eax, &ebx, &ecx, &edx) && eax >> 14 & 1 ? 32 : 1;

		set_tlb(&machine->dtlb, unit * (sizes >> 16 & 0xfff));
		set_tlb(&machine->itlb, unit * (sizes & 0xfff));
		return;
	}
	for (unsigned i = 0; i <= last_subleaf && __get_cpuid_count(INTEL_TLB_LEAF, i, &eax, &ebx, &ecx, &edx); i++) {
		const unsigned unified = 3;

		last_subleaf = i ? last_subleaf : eax & 0xff;
		if ((edx & 0x1f) == unified && ebx & 1)
			unified_entries += (ebx >> 16) * ecx;
	}
	set_tlb(&machine->dtlb, unified_entries);
	set_tlb(&machine->itlb, unified_entries);
}

struct machine machine_describe(void)
{
	struct machine machine = {.l1d = {512, 8},
				  .l1i = {512, 8},
				  .l2 = {16384, 16},
				  .dtlb = {1536, 12},
				  .itlb = {1536, 12},
				  .last_level_bytes = 32 << 20};

	read_caches(&machine);
	read_tlbs(&machine);
	for (size_t i = 0; i < COUNT_OF(machine.division_cycles); i++)
		machine.division_cycles[i] = division_cycles(128 << i);
	for (size_t i = 0; i < COUNT_OF(machine.load_cycles); i++)
		machine.load_cycles[i] = load_cycles(i);
	return machine;
}
