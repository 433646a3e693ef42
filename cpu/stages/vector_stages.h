/* All the stages, for an instruction set with vectors. */
#include "cpu/stages/vectors.h"

#include "cpu/stages/vector_runs.h"
#include "cpu/stages/vector_steps.h"
#include "cpu/stages/vector_tails.h"

#include "cpu/stages/table.h"
