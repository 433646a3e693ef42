/* Calls the CPU and the GPU back end directly, for the tests that compare them. */
#include "tests/backends.h"

#include "base/threads.h"
#include "codec/coding.h"
#include "codec/layout.h"
#include "codec/split.h"
#include "codec/transform.h"
#include "cpu/cpu.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static void require(bool holds, const char *what, const char *why)
{
    if (!holds) {
        fprintf(stderr, "%s: %s\n", what, why);
        abort();
    }
}

hw_plan plan_of(const h5warp_params *params)
{
    hw_plan plan;
    require(hw_make_plan(params, &plan) == H5WARP_OK, "no plan", h5warp_last_error());
    return plan;
}

hw_plan plan_of_sample(const sample *s)
{
    hw_plan plan = plan_of(&s->params);
    if (s->integers)
        hw_bound_integers(&s->params, &plan);
    plan.adds_no_loss = s->adds_no_loss;
    plan.has_limits = s->has_limits;
    plan.valid_min = s->valid_min;
    plan.valid_max = s->valid_max;
    return plan;
}

void use_cpu(bool vectors, int threads)
{
    hw_cpu_use_set(vectors ? INT_MAX : 0);
    hw_use_threads(threads);
}

bytes cpu_encoded(const h5warp_params *params, const uint8_t *raw)
{
    return cpu_encoded_like(&(sample){.params = *params}, raw);
}

bytes cpu_searched(const h5warp_params *params, const uint8_t *raw)
{
    hw_plan plan = plan_of(params);
    bytes stored = cpu_encoded(params, raw);
    if (!tested_level())
        require(!hw_try_transforms(&plan, raw, stored.data, &stored.size), "the search failed", "no memory");
    return stored;
}

bytes cpu_encoded_like(const sample *s, const uint8_t *raw)
{
    hw_plan plan = plan_of_sample(s);
    size_t bound = h5warp_encode_bound(plan.raw_size);
    bytes stored = {allocate(bound), 0};
    static _Thread_local uint8_t litter; /* a byte that is never written then differs from call to call */
    memset(stored.data, ++litter, bound);
    /* Only the default level has bounds on integers. */
    h5warp_settings settings = {.size = sizeof settings, .level = s->integers ? 0 : (int32_t)tested_level()};
    h5warp_status status =
        !hw_plan_is_numeric(&plan) ? hw_split_encode(&plan, &settings, raw, stored.data, &stored.size)
        : settings.level == H5WARP_LEVEL_FAST ? hw_cpu_encode_fast(&plan, raw, stored.data, &stored.size)
                                              : hw_cpu_encode(&plan, raw, stored.data, &stored.size);
    require(status == H5WARP_OK, "the CPU did not encode", h5warp_last_error());
    return stored;
}

h5warp_status cpu_decode(bytes stored, uint8_t *raw, size_t raw_size)
{
    hw_plan plan;
    hw_method method;
    if (hw_verify_checksum(stored.data, stored.size) ||
        hw_read_plan(stored.data, stored.size, &plan, &method) || plan.raw_size != raw_size ||
        method == HW_METHOD_SPLIT || method == HW_METHOD_TRANSFORMED)
        return h5warp_decode(stored.data, stored.size, raw, raw_size);
    if (method == HW_METHOD_FAST)
        return hw_cpu_decode_fast(&plan, stored.data, stored.size - HW_CRC_SIZE, raw);
    return hw_cpu_decode(&plan, method, stored.data + plan.header_size,
                         stored.size - plan.header_size - HW_CRC_SIZE, raw);
}

bytes cpu_decoded(bytes stored, size_t raw_size)
{
    bytes raw = {allocate(raw_size), raw_size};
    memset(raw.data, 0x5a, raw_size);
    require(cpu_decode(stored, raw.data, raw_size) == H5WARP_OK, "the CPU did not decode",
            h5warp_last_error());
    return raw;
}

h5warp_status gpu_status_for(const hw_plan *plan, const uint8_t *raw, bytes stored)
{
    hw_hints hints = hw_cpu_probe(plan, raw);
    bool searched =
        !tested_level() && hw_wants_search(&hints, stored.data[HW_METHOD_OFFSET], (uint32_t)stored.size);
    return searched ? HW_NEEDS_SEARCH : H5WARP_OK;
}

bool gpu_present(void)
{
    static bool started;
    int devices = 0, driver_version = 0;
    char name[256];
    if (!started && hw_gpu_count(&devices, &driver_version) && devices) {
        started = hw_gpu_start(0, name, sizeof name);
        require(started, "the GPU did not start", hw_gpu_error());
    }
    return started;
}

enum { FENCE = 64, FENCE_BYTE = 0xc3, LITTER_BYTE = 0xa7, POOL_BLOCK = 64 << 10 };

static void copy(int place, void *to, const void *from, size_t size)
{
    if (place < 0)
        memcpy(to, from, size);
    else if (size)
        require(hw_gpu_copy(place, to, from, size, NULL), "a copy failed", hw_gpu_error());
}

/* The GPU's pool hands out whole blocks. A buffer ends where its block does, as nearly as alignment allows,
 * so that a memory checker sees a stray access. */
static size_t lead_in(int place, size_t size)
{
    return place == PAGEABLE ? 0 : HW_ROUND_UP(size, POOL_BLOCK) - HW_ROUND_UP(size, 16);
}

/* A buffer that holds `contents`, or litter. One that is written to has a fence after it. */
static uint8_t *send(int place, const void *contents, size_t size, void **block)
{
    size_t whole = contents ? HW_MAX(size, (size_t)1) : size + FENCE, lead = lead_in(place, whole);
    uint8_t *buffer = *block = place == PAGEABLE ? allocate(whole) : hw_gpu_alloc(place, lead + whole);
    require(buffer, "no memory", hw_gpu_error());
    buffer += lead;
    if (contents) {
        copy(place, buffer, contents, size);
        return buffer;
    }
    uint8_t *litter = allocate(whole);
    memset(litter, LITTER_BYTE, size);
    memset(litter + size, FENCE_BYTE, FENCE);
    copy(place, buffer, litter, whole);
    free(litter);
    return buffer;
}

static void release(int place, void *buffer)
{
    if (place == PAGEABLE)
        free(buffer);
    else
        hw_gpu_free(buffer);
}

static bool fence_stands(int place, const uint8_t *end)
{
    uint8_t fence[FENCE];
    copy(place, fence, end, FENCE);
    return fence[0] == FENCE_BYTE && memcmp(fence, fence + 1, FENCE - 1) == 0;
}

const char *gpu_run(const route *by, hw_gpu_job job, h5warp_chunk *chunks, size_t count)
{
    size_t raw_size = job.raw_size, bound = job.stored_bound;
    bool encoding = job.encoding;
    h5warp_batch batch = {.chunks = allocate(count * sizeof *chunks),
                          .count = count,
                          .raw_memory = by->raw_place < 0 ? H5WARP_HOST : H5WARP_DEVICE,
                          .stored_memory = by->stored_place < 0 ? H5WARP_HOST : H5WARP_DEVICE,
                          .stream = by->stream};
    h5warp_chunk *blocks = allocate(count * sizeof *blocks);
    void *scratch_block = NULL;
    for (size_t i = 0; i < count; i++)
        batch.chunks[i] =
            (h5warp_chunk){send(by->raw_place, encoding ? chunks[i].raw : NULL, raw_size, &blocks[i].raw),
                           send(by->stored_place, encoding ? NULL : chunks[i].stored,
                                encoding ? bound : chunks[i].stored_size, &blocks[i].stored),
                           encoding ? 0 : chunks[i].stored_size, H5WARP_ERROR_HDF5};
    if (by->scratch_for != POOLED) {
        batch.scratch_size = job.kernels->scratch_size(job.plan, (size_t)by->scratch_for);
        batch.scratch = send(0, NULL, batch.scratch_size, &scratch_block);
    }

    job.batch = &batch;
    if (!hw_gpu_run(&job)) {
        free(blocks); /* the buffers are left: the context may be past freeing them */
        free(batch.chunks);
        return hw_gpu_error();
    }

    bool fenced = !batch.scratch || fence_stands(0, (uint8_t *)batch.scratch + batch.scratch_size);
    for (size_t i = 0; i < count; i++) {
        const h5warp_chunk *far = &batch.chunks[i];
        chunks[i].status = far->status;
        chunks[i].stored_size = far->stored_size;
        fenced &= encoding ? fence_stands(by->stored_place, (uint8_t *)far->stored + bound)
                           : fence_stands(by->raw_place, (uint8_t *)far->raw + raw_size);
        if ((far->status == H5WARP_OK || far->status == HW_NEEDS_SEARCH) && encoding)
            copy(by->stored_place, chunks[i].stored, far->stored, HW_MIN(far->stored_size, bound));
        else if (far->status == H5WARP_OK)
            copy(by->raw_place, chunks[i].raw, far->raw, raw_size);
        release(by->raw_place, blocks[i].raw);
        release(by->stored_place, blocks[i].stored);
    }
    if (batch.scratch)
        hw_gpu_free(scratch_block);
    free(blocks);
    free(batch.chunks);
    return fenced ? NULL : "it wrote past the end of a buffer";
}

const char *gpu_code(const route *by, const hw_plan *plan, bool encoding, h5warp_chunk *chunks, size_t count)
{
    const hw_kernels *kernels = tested_level() == H5WARP_LEVEL_FAST ? &hw_fast_kernels : &hw_v1_kernels;
    hw_gpu_job job = {0, encoding, kernels, plan, plan->raw_size, h5warp_encode_bound(plan->raw_size), NULL};
    return gpu_run(by, job, chunks, count);
}
