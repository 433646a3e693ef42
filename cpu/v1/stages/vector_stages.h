/* All the stages, for an instruction set with vectors. */
#include "cpu/v1/stages/vectors.h"

#include "cpu/v1/stages/vector_runs.h"
#include "cpu/v1/stages/vector_steps.h"
#include "cpu/v1/stages/vector_tails.h"

#include "cpu/v1/stages/table.h"
