/* Runs the encoder's probe on the CPU. */
#include "encoder/probe/probe.h"
#include "cpu/cpu.h"

hw_hints hw_cpu_probe(const hw_plan *plan, const uint8_t *raw)
{
    hw_probe_scratch scratch;
    return hw_probe(plan, raw, &scratch);
}
