/* Reads and writes in batches, through direct chunk I/O. A piece is the part of the selection that lies in
 * one chunk, a batch is a run of pieces, and a slot is the buffer that holds a batch's stored bytes. The
 * calling thread moves those between the file and the slot. A worker then codes between the slot and the
 * caller's array. */
#include "base/error.h"
#include "base/fletcher32.h"
#include "dataset/budget.h"
#include "dataset/chunk_io.h"
#include "dataset/pipeline.h"
#include "dataset/transfer.h"

#include <stdlib.h>
#include <string.h>

typedef struct buffer {
    uint8_t *bytes;
    void (*release)(void *);
} buffer;

typedef struct slot {
    uint64_t first_piece;
    size_t count;
    hw_loaded *chunks;
    buffer stored;
} slot;

typedef struct worker {
    buffer raw; /* in the same memory as the caller's array; allocated only if some chunk has to be copied */
    h5warp_chunk *chunks;
    hw_box_copy *copies;
} worker;

typedef struct transfer {
    const hw_request *request;
    const hw_io_plan *plan;
    uint64_t first_piece; /* of the first batch */
    hw_budget budget;
    buffer blank; /* the element that pads chunks, in the same memory as the caller's array */
    slot slots[HW_MAX_SLOTS];
    worker workers[HW_MAX_WORKERS];
} transfer;

/* The strides of a source that is one element, repeated. */
static const uint64_t repeating[HW_MAX_RANK] = {0};

/* ---- Memory ---- */

static h5warp_status out_of_memory(void)
{
    return hw_fail(H5WARP_ERROR_MEMORY, "out of memory for a batch of chunks; a lower memory_limit may help");
}

/* Allocates on first use. Host memory is pageable if none can be pinned. */
static h5warp_status ensure_buffer(const transfer *t, buffer *b, int device, size_t size)
{
    if (b->bytes)
        return H5WARP_OK;
    if (device != HW_ON_HOST) {
        *b = (buffer){hw_device_alloc(device, size), hw_device_free};
        return b->bytes ? H5WARP_OK : H5WARP_ERROR_GPU;
    }
    if (t->budget.pins)
        *b = (buffer){hw_pinned_alloc(size), hw_pinned_free};
    if (!b->bytes)
        *b = (buffer){malloc(size), free};
    return b->bytes ? H5WARP_OK : out_of_memory();
}

static void release_buffer(buffer *b)
{
    if (b->bytes)
        b->release(b->bytes);
}

static h5warp_status copy_from_host(const transfer *t, void *to, const void *from, size_t size)
{
    if (t->request->device != HW_ON_HOST)
        return hw_device_copy(t->request->device, to, from, size, t->request->stream);
    memcpy(to, from, size);
    return H5WARP_OK;
}

static h5warp_status set_up(transfer *t)
{
    size_t count = t->budget.batch_chunks;
    /* There is one slot more than there are workers. With no workers, the calling thread is worker 0. */
    for (int i = 0; i <= t->budget.workers; i++) {
        t->slots[i].chunks = malloc(count * sizeof(hw_loaded));
        if (!t->slots[i].chunks)
            return out_of_memory();
    }
    for (int i = 0; i == 0 || i < t->budget.workers; i++) {
        t->workers[i].chunks = malloc(count * sizeof(h5warp_chunk));
        t->workers[i].copies = malloc(count * sizeof(hw_box_copy));
        if (!t->workers[i].chunks || !t->workers[i].copies)
            return out_of_memory();
    }
    h5warp_status status = ensure_buffer(t, &t->blank, t->request->device, t->plan->element_size);
    if (status != H5WARP_OK)
        return status;
    /* On a GPU this copy also waits for the work on the caller's stream. That must happen on this thread,
     * since cudaStreamPerThread would mean another stream on a worker. */
    return copy_from_host(t, t->blank.bytes, t->plan->blank, t->plan->element_size);
}

static void tear_down(transfer *t)
{
    release_buffer(&t->blank);
    for (slot *s = t->slots; s < t->slots + HW_MAX_SLOTS; s++) {
        release_buffer(&s->stored);
        free(s->chunks);
    }
    for (worker *w = t->workers; w < t->workers + HW_MAX_WORKERS; w++) {
        release_buffer(&w->raw);
        free(w->chunks);
        free(w->copies);
    }
}

/* ---- On the calling thread ---- */

static void count_chunk(const transfer *t, size_t stored_size)
{
    t->request->report->chunks++;
    t->request->report->stored_bytes += stored_size;
}

static h5warp_status load_batch(void *context, uint64_t batch, int slot_index)
{
    transfer *t = context;
    slot *s = &t->slots[slot_index];
    size_t limit = t->budget.batch_chunks;
    s->first_piece = t->first_piece + batch * limit;
    s->count = t->plan->piece_count - s->first_piece < limit ? t->plan->piece_count - s->first_piece : limit;
    h5warp_status status = ensure_buffer(t, &s->stored, HW_ON_HOST, limit * t->budget.stored_spacing);

    size_t used = 0;
    for (size_t i = 0; i < s->count && status == H5WARP_OK; i++) {
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        hw_loaded *chunk = &s->chunks[i];
        *chunk = (hw_loaded){HW_BLANK, s->stored.bytes + used, 0};
        if (!t->request->writing || !piece.replaces_chunk)
            status = hw_load_chunk(t->request, t->plan, &piece, chunk);
        /* A write encodes each chunk where its former bytes lay, so it needs the full room. */
        used += t->request->writing ? t->budget.stored_spacing : hw_align_chunk(chunk->size);
        if (!t->request->writing && chunk->content == HW_CODED)
            count_chunk(t, chunk->size);
    }
    return status;
}

static h5warp_status store_batch(void *context, int slot_index)
{
    transfer *t = context;
    const slot *s = &t->slots[slot_index];
    for (size_t i = 0; i < s->count; i++) {
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        h5warp_status status =
            hw_store_chunk(t->request, t->plan, &piece, s->chunks[i].bytes, s->chunks[i].size);
        if (status != H5WARP_OK)
            return status;
        count_chunk(t, s->chunks[i].size);
    }
    return H5WARP_OK;
}

/* ---- On a worker ---- */

/* Describes the copy of a piece from the caller's array to its chunk, or back. */
static void describe_piece(const transfer *t, const hw_piece *piece, hw_view in_chunk, hw_box_copy *copy)
{
    const hw_io_plan *plan = t->plan;
    hw_view in_array = {plan->corner + piece->array_offset, plan->array_stride};
    bool gathers = t->request->writing;
    hw_describe_copy(copy, gathers ? in_chunk : in_array, gathers ? in_array : in_chunk, plan->box.rank,
                     piece->extent, plan->element_size);
}

/* Whether the codec can work on the caller's array itself. Host data on its way to a GPU is always gathered,
 * since that also puts it in pinned memory. */
static bool codes_in_place(const transfer *t, const hw_piece *piece)
{
    uint8_t *start = t->plan->corner + piece->array_offset;
    if (!piece->fills_chunk || t->plan->swap_width > 1 || (uintptr_t)start % HW_CHUNK_ALIGNMENT != 0 ||
        (t->budget.pins && t->request->device == HW_ON_HOST))
        return false;
    hw_box_copy copy;
    describe_piece(t, piece, (hw_view){start, t->plan->chunk_stride}, &copy);
    return hw_is_one_run(&copy);
}

/* Where the codec finds or leaves the values of chunk `i`. */
static uint8_t *values_of(const transfer *t, const worker *w, const hw_piece *piece, size_t i)
{
    if (codes_in_place(t, piece))
        return t->plan->corner + piece->array_offset;
    return w->raw.bytes + i * t->budget.raw_spacing;
}

static h5warp_status ensure_raw(const transfer *t, const slot *s, worker *w)
{
    for (size_t i = 0; i < s->count; i++) {
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        if (!codes_in_place(t, &piece))
            return ensure_buffer(t, &w->raw, t->request->device,
                                 t->budget.batch_chunks * t->budget.raw_spacing);
    }
    return H5WARP_OK;
}

static h5warp_batch batch_of(const transfer *t, const worker *w, size_t count)
{
    return (h5warp_batch){.chunks = w->chunks,
                          .count = count,
                          .raw_memory = t->request->device == HW_ON_HOST ? H5WARP_HOST : H5WARP_DEVICE,
                          .stream = t->request->stream};
}

/* Names the first chunk that failed to decode. The worker's list has entries for coded chunks only. */
static h5warp_status blame_first_failure(const transfer *t, const slot *s, const worker *w,
                                         h5warp_status status)
{
    const h5warp_chunk *coded = w->chunks;
    for (size_t i = 0; i < s->count; i++) {
        if (s->chunks[i].content == HW_CODED && (coded++)->status != H5WARP_OK) {
            hw_piece piece;
            hw_get_piece(t->plan, s->first_piece + i, &piece);
            return hw_blame_chunk(status, t->plan, &piece);
        }
    }
    return status;
}

/* Decodes the chunks that were loaded: all of them for a read, and for a write those that it changes in part.
 */
static h5warp_status decode_loaded(const transfer *t, const slot *s, worker *w)
{
    size_t count = 0, trailer = t->plan->filters.last_fletcher32 ? HW_FLETCHER32_BYTES : 0;
    h5warp_status status = ensure_raw(t, s, w);
    for (size_t i = 0; i < s->count && status == H5WARP_OK; i++) {
        const hw_loaded *chunk = &s->chunks[i];
        if (chunk->content == HW_BLANK)
            continue;
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        uint8_t *values = values_of(t, w, &piece, i);
        if (chunk->content == HW_PLAIN)
            status = copy_from_host(t, values, chunk->bytes, chunk->size);
        else if (trailer && hw_check_fletcher32(chunk->bytes, chunk->size) != H5WARP_OK)
            status = hw_blame_chunk(H5WARP_ERROR_DAMAGED, t->plan, &piece);
        else
            w->chunks[count++] = (h5warp_chunk){values, chunk->bytes, chunk->size - trailer, H5WARP_OK};
    }
    if (status != H5WARP_OK || count == 0)
        return status;
    h5warp_batch batch = batch_of(t, w, count);
    status = hw_code_batch(t->plan->filters.coding, &batch, false);
    return status == H5WARP_OK ? status : blame_first_failure(t, s, w, status);
}

/* Fills with blanks each chunk that has no former values and that the write covers only in part. */
static h5warp_status pad_new_chunks(const transfer *t, const slot *s, worker *w)
{
    size_t count = 0, element_size = t->plan->element_size;
    uint64_t elements = t->plan->chunk_bytes / element_size, stride = element_size;
    for (size_t i = 0; i < s->count; i++) {
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        if (s->chunks[i].content == HW_BLANK && !piece.fills_chunk)
            hw_describe_copy(&w->copies[count++], (hw_view){values_of(t, w, &piece, i), &stride},
                             (hw_view){t->blank.bytes, repeating}, 1, &elements, element_size);
    }
    return hw_copy_boxes(t->request->device, w->copies, count, 1, t->request->stream);
}

/* Gathers for a write, and scatters for a read. */
static h5warp_status copy_pieces(const transfer *t, const slot *s, worker *w)
{
    size_t count = 0;
    for (size_t i = 0; i < s->count; i++) {
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        if (!t->request->writing && s->chunks[i].content == HW_BLANK) {
            if (t->plan->reads_blanks)
                describe_piece(t, &piece, (hw_view){t->blank.bytes, repeating}, &w->copies[count++]);
        } else if (!codes_in_place(t, &piece)) {
            hw_view in_chunk = {values_of(t, w, &piece, i) + piece.chunk_offset, t->plan->chunk_stride};
            describe_piece(t, &piece, in_chunk, &w->copies[count++]);
        }
    }
    return hw_copy_boxes(t->request->device, w->copies, count, t->plan->swap_width, t->request->stream);
}

static h5warp_status encode_all(const transfer *t, slot *s, worker *w)
{
    for (size_t i = 0; i < s->count; i++) {
        hw_piece piece;
        hw_get_piece(t->plan, s->first_piece + i, &piece);
        w->chunks[i] = (h5warp_chunk){values_of(t, w, &piece, i), s->chunks[i].bytes, 0, H5WARP_OK};
    }
    h5warp_batch batch = batch_of(t, w, s->count);
    h5warp_status status = hw_code_batch(t->plan->filters.coding, &batch, true);
    for (size_t i = 0; i < s->count && status == H5WARP_OK; i++) {
        hw_loaded *chunk = &s->chunks[i];
        chunk->size = w->chunks[i].stored_size;
        if (t->plan->filters.last_fletcher32) {
            hw_append_fletcher32(chunk->bytes, chunk->size);
            chunk->size += HW_FLETCHER32_BYTES;
        }
    }
    return status;
}

static h5warp_status code_batch(void *context, int slot_index, int worker_index)
{
    transfer *t = context;
    slot *s = &t->slots[slot_index];
    worker *w = &t->workers[worker_index];
    h5warp_status status = decode_loaded(t, s, w);
    if (status == H5WARP_OK && t->request->writing)
        status = pad_new_chunks(t, s, w);
    if (status == H5WARP_OK)
        status = copy_pieces(t, s, w);
    if (status == H5WARP_OK && t->request->writing)
        status = encode_all(t, s, w);
    return status;
}

static bool wants_new_budget(void *context)
{
    return hw_budget_is_outdated(&((const transfer *)context)->budget);
}

/* Transfers the pieces from `*next` on, to the end or until the budget no longer suits, and moves it past
 * them. */
static h5warp_status transfer_under_one_budget(const hw_request *request, const hw_io_plan *plan,
                                               uint64_t *next)
{
    transfer t = {.request = request,
                  .plan = plan,
                  .first_piece = *next,
                  .budget = hw_make_budget(request, plan, plan->piece_count - *next)};
    hw_pipeline pipeline = {.batches = t.budget.batches,
                            .workers = t.budget.workers,
                            .threads = t.budget.threads,
                            .context = &t,
                            .load = load_batch,
                            .work = code_batch,
                            .store = request->writing ? store_batch : NULL,
                            .ends_early = wants_new_budget};
    h5warp_status status = set_up(&t);
    if (status == H5WARP_OK)
        status = hw_run_pipeline(&pipeline);
    *next += pipeline.batches * t.budget.batch_chunks;
    tear_down(&t);
    return status;
}

h5warp_status hw_transfer_directly(const hw_request *request, const hw_io_plan *plan)
{
    h5warp_status status = H5WARP_OK;
    for (uint64_t next = 0; next < plan->piece_count && status == H5WARP_OK;)
        status = transfer_under_one_budget(request, plan, &next);
    if (request->writing)
        hw_finish_storing(request, plan, status != H5WARP_OK);
    return status;
}
