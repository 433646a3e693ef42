#include "cpu/cpu.h"

#include "base/threads.h"
#include "cpu/checksum.h"
#include "cpu/v1/unit.h"

#include <fenv.h>
#include <stdatomic.h>

enum { WORKSPACE_BYTES_PER_VALUE = 24, WORKSPACE_ALLOWANCE = 48 << 20, WORKSPACES_PER_CHUNK = 5 };

static int last_set = HW_MAX_STAGE_SETS - 1;

static const hw_stages *stages(void)
{
    const hw_stages *sets[HW_MAX_STAGE_SETS];
    int count = hw_stage_sets(sets);
    return sets[HW_MIN(last_set, count - 1)];
}

bool hw_cpu_use_set(int set)
{
    const hw_stages *sets[HW_MAX_STAGE_SETS];
    last_set = set;
    return set < hw_stage_sets(sets);
}

const char *hw_cpu_vectors(void)
{
    return stages()->name;
}

typedef struct chunk {
    const hw_plan *plan;
    uint8_t *raw, *bytes; /* the room for each unit when encoding, and the body when decoding */
    uint32_t body_size;
    uint32_t *sizes; /* NULL when decoding */
    atomic_uint next_unit;
    _Atomic h5warp_status status;
} chunk;

static h5warp_status code_unit(const chunk *c, hw_workspace *workspace, uint32_t unit)
{
    hw_place place = hw_plan_place(c->plan, unit);
    hw_cpu cpu = {stages(), workspace, place.count};
    if (c->sizes)
        return hw_encode_unit(&cpu, &place, &c->plan->params, c->raw, c->bytes + hw_unit_room(c->plan, unit),
                              &c->sizes[unit]);
    uint32_t start, size;
    if (!hw_find_piece(c->bytes, c->body_size, c->plan->units, unit, &start, &size))
        return H5WARP_ERROR_DAMAGED;
    return hw_decode_unit(&cpu, &place, c->bytes + start, size, c->raw);
}

static void code_units(void *context, size_t lane)
{
    (void)lane;
    chunk *c = context;
    hw_workspace *workspace = hw_take_workspace();
    h5warp_status status = workspace ? H5WARP_OK : H5WARP_ERROR_MEMORY;
    for (uint32_t unit; !status && !c->status && (unit = c->next_unit++) < c->plan->units;)
        status = code_unit(c, workspace, unit);
    if (status)
        c->status = status;
    if (workspace)
        hw_return_workspace(workspace);
}

/* As many units go side by side as the limit on memory allows. Spare threads help within each. */
static h5warp_status code_chunk(chunk *c)
{
    const hw_plan *plan = c->plan;
    size_t workspace = (size_t)plan->box_values * WORKSPACE_BYTES_PER_VALUE * (plan->widest == 8 ? 2 : 1);
    size_t lanes = (WORKSPACES_PER_CHUNK * plan->raw_size + WORKSPACE_ALLOWANCE) / workspace;
    lanes = HW_MIN(lanes, (size_t)HW_MIN(plan->units, (uint32_t)hw_pool_size()));
    /* The host program may flush subnormals, round otherwise, or trap. */
    fenv_t theirs;
    fegetenv(&theirs);
    fesetenv(FE_DFL_ENV);
    hw_pool_run(HW_MAX(lanes, (size_t)1), code_units, c);
    fesetenv(&theirs);
    return c->status;
}

size_t hw_cpu_store(const hw_plan *plan, hw_method method, const uint8_t *raw, uint8_t *stored)
{
    size_t size = method == HW_METHOD_CONSTANT ? plan->element_size : plan->raw_size;
    memcpy(stored, plan->header, plan->header_size);
    stored[HW_METHOD_OFFSET] = (uint8_t)method;
    memcpy(stored + plan->header_size, raw, size);
    return hw_seal(stored, plan->header_size + size);
}

static size_t frame_units(const chunk *c, uint8_t *stored)
{
    const hw_plan *plan = c->plan;
    uint64_t total = 0;
    bool constant = true;
    for (uint32_t unit = 0; unit < plan->units; unit++) {
        total += c->sizes[unit];
        constant = constant && hw_unit_repeats(plan, c->bytes, unit, c->sizes[unit]);
    }
    hw_method method = hw_choose_method(plan, constant, total);
    if (method != HW_METHOD_CODED)
        return hw_cpu_store(plan, method, c->raw, stored);
    memcpy(stored, plan->header, plan->header_size);
    uint8_t *directory = stored + plan->header_size, *units = directory + hw_directory_size(plan);
    for (uint32_t unit = 0, end = 0; unit < plan->units && plan->units > 1; unit++) {
        memcpy(units + end, c->bytes + hw_unit_room(plan, unit), c->sizes[unit]);
        end += c->sizes[unit];
        if (unit + 1 < plan->units)
            hw_store(directory + 4 * (size_t)unit, end, 4);
    }
    return hw_seal(stored, (size_t)(units - stored) + total);
}

h5warp_status hw_cpu_encode(const hw_plan *plan, const uint8_t *raw, uint8_t *stored, size_t *stored_size)
{
    uint32_t only_size;
    chunk c = {.plan = plan, .raw = (uint8_t *)raw, .bytes = stored + plan->header_size, .sizes = &only_size};
    hw_block *rooms = NULL;
    if (plan->units > 1) {
        rooms =
            hw_take_block(&hw_room_keeper, plan->units * sizeof *c.sizes + hw_unit_room(plan, plan->units));
        if (!rooms)
            return H5WARP_ERROR_MEMORY;
        c.sizes = (uint32_t *)rooms->bytes;
        c.bytes = (uint8_t *)(c.sizes + plan->units);
    }
    h5warp_status status = code_chunk(&c);
    if (!status)
        *stored_size = frame_units(&c, stored);
    hw_return_block(&hw_room_keeper, rooms);
    return status;
}

h5warp_status hw_cpu_decode(const hw_plan *plan, hw_method method, const uint8_t *body, size_t body_size,
                            uint8_t *raw)
{
    if (method == HW_METHOD_CODED)
        return code_chunk(
            &(chunk){.plan = plan, .raw = raw, .bytes = (uint8_t *)body, .body_size = (uint32_t)body_size});
    if (body_size != (method == HW_METHOD_CONSTANT ? plan->element_size : plan->raw_size))
        return H5WARP_ERROR_DAMAGED;
    memcpy(raw, body, body_size);
    for (size_t done = body_size; done < plan->raw_size; done *= 2)
        memcpy(raw + done, raw, HW_MIN(done, plan->raw_size - done));
    return H5WARP_OK;
}
