/* The reader processes, and the walk through a dataset's slabs that hands them their work. */
#include "tools/file/readers.h"

#include "base/threads.h"
#include "tools/cli/address_limit.h"
#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/cli/share.h"
#include "tools/file/references.h"
#include "tools/repack/chunking.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* More would wait for the tool to code what they have read. */
#define MOST_READERS 32

/* A slab of this size holds a 4 MiB chunk for each of 32 threads. */
#define SLAB_BYTES (128 * HW_MIB)

/* Under `ulimit -v` a slab takes at most this fraction of the limit. The readers' two buffers have room for
 * two slabs each, which leaves seven eighths for libraries, threads and coding. */
#define SLABS_IN_ADDRESS_LIMIT 32

/* HDF5 allocates a few KiB for each chunk that one read or write touches. */
#define MOST_CHUNKS_IN_CALL 1024

/* A variable-length value may be a whole image, so few are read at a time. */
#define INDIRECT_VALUES 256

/* A smaller slab takes less time to read than to hand out, and a smaller file than to start the readers. */
#define SMALLEST_SHARED_BYTES (1.0 * HW_MIB)

/* A reader holds a chunk about three times over, so large chunks keep some readers idle. */
#define GRAIN_BYTES_IN_ALL_READERS (256.0 * HW_MIB)

/* So that no reader gets over a quarter more of a slab than another. */
#define PIECES_PER_READER 4

/* What one reader is asked to read: its share of a slab. */
typedef struct read_order {
    hobj_ref_t address;
    hw_box slab;
    size_t buffer_offset;
    size_t reader, reader_count;
} read_order;

static struct {
    const char *path;
    uint8_t *buffers; /* two, shared with the readers */
    size_t capacity;  /* of each buffer */
    size_t count;
    pid_t processes[MOST_READERS];
    int sockets[MOST_READERS];
} readers;

static size_t slab_bytes(void)
{
    return hw_least(hw_share_of(SLAB_BYTES), hw_address_limit() / SLABS_IN_ADDRESS_LIMIT);
}

/* Cuts a slab, between grains, into at least `wanted` pieces of few chunks each, if it has enough grains.
 * Reads the share of those that falls to one of `reader_count` readers. */
static const char *read_share(const hw_dataset *dataset, const read_order *order, hsize_t wanted,
                              void *values)
{
    const hw_shape *grain = &dataset->array.grain;
    hw_box aligned = hw_align_start(&order->slab, grain);
    hw_shape grains = hw_count_cells(&aligned.size, grain), piece = aligned.size;
    if (dataset->layout == H5D_CHUNKED && hw_volume(&grains) / MOST_CHUNKS_IN_CALL > wanted &&
        hw_same_shape(grain, &dataset->chunk))
        wanted = hw_volume(&grains) / MOST_CHUNKS_IN_CALL;
    hsize_t pieces = 1;
    for (int axis = 0; axis < piece.rank && pieces < wanted; axis++) {
        hsize_t in_piece = grains.extent[axis] / hw_divide_up(wanted, pieces);
        piece.extent[axis] = (in_piece ? in_piece : 1) * grain->extent[axis];
        pieces *= hw_divide_up(aligned.size.extent[axis], piece.extent[axis]);
    }
    const char *cause = NULL;
    hsize_t end = pieces * (order->reader + 1) / order->reader_count;
    for (hsize_t n = pieces * order->reader / order->reader_count; n < end && !cause; n++) {
        hw_box cell = hw_cell(&aligned, &piece, n), part = hw_overlap(&cell, &order->slab);
        cause = hw_read_part(dataset, &part, &order->slab, values);
    }
    return cause;
}

const char *hw_read_slab(const hw_dataset *dataset, const hw_box *box, void *values)
{
    return read_share(dataset, &(read_order){.slab = *box, .reader_count = 1}, 1, values);
}

/* ---- In a reader ---- */

static void exit_silently(const char *message)
{
    (void)message;
    _exit(HW_EXIT_FAILURE);
}

/* Answers each order with one byte, once it is done. On any failure it just ends: the tool then reads the
 * slab itself, and so learns the cause. */
static _Noreturn void serve(int socket)
{
    hw_before_dying(exit_silently);
    hw_inventory file = {.path = readers.path, .file = H5I_INVALID_HID};
    hw_object object = {.path = ""};
    hw_dataset dataset = {.id = H5I_INVALID_HID};
    for (read_order order; recv(socket, &order, sizeof order, MSG_WAITALL) == sizeof order;) {
        if (file.file < 0)
            file = hw_open_file(readers.path);
        if (dataset.id < 0 || object.address != order.address) {
            if (dataset.id >= 0)
                hw_dataset_close(&dataset);
            object.address = order.address;
            dataset = hw_dataset_open(&file, &object);
        }
        if (read_share(&dataset, &order, PIECES_PER_READER * order.reader_count,
                       readers.buffers + order.buffer_offset) ||
            send(socket, "", 1, MSG_NOSIGNAL) < 0)
            break;
    }
    _exit(HW_EXIT_SUCCESS);
}

/* ---- In the tool ---- */

static bool start_reader(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    readers.sockets[readers.count] = ends[0];
    pid_t process = readers.processes[readers.count] = fork();
    if (process == 0) {
        for (size_t i = 0; i <= readers.count; i++)
            close(readers.sockets[i]);
        serve(ends[1]);
    }
    close(ends[1]);
    if (process < 0)
        close(ends[0]);
    return process > 0;
}

void hw_start_readers(const char *path)
{
    size_t wanted = hw_least((hsize_t)hw_thread_count(), MOST_READERS);
    struct stat status;
    if (wanted == 1 || stat(path, &status) < 0 || (double)status.st_size < SMALLEST_SHARED_BYTES)
        return;
    readers.path = path;
    readers.capacity = 2 * slab_bytes(); /* large chunks may make a slab larger than was asked for */
    void *buffers = mmap(NULL, 2 * readers.capacity, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    readers.buffers = buffers == MAP_FAILED ? NULL : buffers;
    while (readers.buffers && readers.count < wanted && start_reader())
        readers.count++;
}

/* Returns whether a signal had ended any. */
static bool end_processes(void)
{
    bool signalled = false;
    for (size_t i = 0; i < readers.count; i++)
        shutdown(readers.sockets[i], SHUT_RDWR);
    for (size_t i = 0; i < readers.count; i++) {
        int status = 0;
        waitpid(readers.processes[i], &status, 0);
        signalled |= WIFSIGNALED(status);
        close(readers.sockets[i]);
    }
    readers.count = 0;
    return signalled;
}

void hw_stop_readers(void)
{
    end_processes();
    if (readers.buffers)
        munmap(readers.buffers, 2 * readers.capacity);
    readers.buffers = NULL;
    readers.capacity = 0;
}

typedef struct slab_stream {
    const hw_dataset *dataset;
    bool sparse;
    hw_slab_user *use;
    void *context;
    read_order pending; /* its `reader_count` is 0 if the readers cannot help */
    bool reading;       /* the readers are at work on `pending` */
    void *own_buffer;   /* for slabs that the tool reads itself, where the readers' buffers cannot serve */
    size_t own_capacity;
} slab_stream;

static size_t slab_size(const slab_stream *self, const hw_box *box)
{
    return (size_t)hw_bytes(&box->size, self->dataset->array.element_size);
}

static void use_slab(const slab_stream *self, const hw_box *box, void *values)
{
    self->use(self->context, box, values);
    hw_progress_add((double)slab_size(self, box));
}

static void read_here(const slab_stream *self, const hw_box *box, void *values)
{
    const char *cause = hw_read_slab(self->dataset, box, values);
    if (cause) {
        hw_doing_read(self->dataset);
        hw_die_doing(cause);
    }
}

static void ask_readers(slab_stream *self, const hw_box *box)
{
    read_order *order = &self->pending;
    order->slab = *box;
    order->buffer_offset = order->buffer_offset ? 0 : readers.capacity;
    if (self->sparse)
        memset(readers.buffers + order->buffer_offset, 0, slab_size(self, box));
    /* If a reader has gone, await_readers() finds out. */
    for (order->reader = 0; order->reader < hw_least(order->reader_count, readers.count); order->reader++)
        send(readers.sockets[order->reader], order, sizeof *order, MSG_NOSIGNAL);
}

static void await_readers(const slab_stream *self)
{
    const read_order *order = &self->pending;
    bool done = readers.count > 0;
    for (size_t i = 0; i < order->reader_count && done; i++)
        done = recv(readers.sockets[i], &(char){0}, 1, 0) == 1;
    if (done)
        return;
    hw_doing_read(self->dataset);
    if (end_processes())
        hw_die_doing("the process that was reading it crashed or was killed");
    read_here(self, &order->slab, readers.buffers + order->buffer_offset);
}

/* Has the readers start on `next`, if any, and meanwhile uses the slab that they have finished. */
static void advance(slab_stream *self, const hw_box *next)
{
    bool finished_one = self->reading;
    read_order finished = self->pending;
    if (finished_one)
        await_readers(self);
    if (next)
        ask_readers(self, next);
    self->reading = next != NULL;
    if (finished_one)
        use_slab(self, &finished.slab, readers.buffers + finished.buffer_offset);
}

static void *buffer_for(slab_stream *self, size_t size)
{
    if (size <= readers.capacity)
        return readers.buffers;
    if (size > self->own_capacity) {
        free(self->own_buffer);
        self->own_buffer = hw_allocate(self->own_capacity = size, 1);
    }
    return self->own_buffer;
}

static void visit_slab(void *context, const hw_box *box)
{
    slab_stream *self = context;
    size_t size = slab_size(self, box);
    if (self->pending.reader_count > 0 && size <= readers.capacity && (double)size >= SMALLEST_SHARED_BYTES) {
        advance(self, box);
        return;
    }
    advance(self, NULL);
    void *values = buffer_for(self, size);
    if (self->sparse || self->dataset->indirect)
        memset(values, 0, size);
    read_here(self, box, values);
    use_slab(self, box, values);
    if (self->dataset->indirect)
        hw_reclaim(self->dataset->type, hw_volume(&box->size), values);
}

static void visit_in_parts(void *context, const hw_box *box)
{
    hw_array values = {.shape = box->size, .grain = hw_ones(box->size.rank), .element_size = 1};
    hw_shape part = hw_choose_slab(&values, &values.grain, INDIRECT_VALUES),
             parts = hw_count_cells(&box->size, &part);
    for (hsize_t n = 0; n < hw_volume(&parts); n++) {
        hw_box cell = hw_cell(box, &part, n);
        visit_slab(context, &cell);
    }
}

static bool decodes_on_pool(const hw_dataset *dataset)
{
    for (int i = 0; i < dataset->filter_count; i++) {
        H5Z_filter_t id = dataset->filters[i].id;
        if (id != H5Z_FILTER_DEFLATE && id != H5Z_FILTER_SHUFFLE && id != H5Z_FILTER_FLETCHER32)
            return dataset->h5warp_filter >= 0;
    }
    return hw_has_filter(dataset, H5Z_FILTER_DEFLATE);
}

static size_t readers_for(const hw_dataset *dataset)
{
    /* Indirect values point into the memory of the process that read them. */
    if (dataset->indirect || decodes_on_pool(dataset))
        return 0;
    double room = GRAIN_BYTES_IN_ALL_READERS / hw_bytes(&dataset->array.grain, dataset->array.element_size);
    return hw_least(readers.count, (hsize_t)fmax(1, room));
}

static size_t wanted_slab_bytes(const hw_dataset *dataset, const hw_region *region)
{
    size_t element_size = dataset->array.element_size;
    if (dataset->indirect)
        return INDIRECT_VALUES * element_size;
    /* The user may write the slab in one call. A region of single elements is for data with no chunks. */
    bool has_chunks = dataset->layout == H5D_CHUNKED || hw_volume(&region->chunk) > 1;
    double most = has_chunks ? MOST_CHUNKS_IN_CALL * hw_bytes(&region->chunk, element_size) : INFINITY;
    return (size_t)fmin((double)slab_bytes(), most);
}

void hw_read_slabs(const hw_dataset *dataset, const hw_region *region, bool sparse, hw_slab_user *use,
                   void *context)
{
    if (region->count == 0)
        return;
    slab_stream self = {
        .dataset = dataset,
        .sparse = sparse,
        .use = use,
        .context = context,
        .pending = {.address = dataset->object->address, .reader_count = readers_for(dataset)}};
    const hw_array *array = &dataset->array;
    hw_shape slab = hw_choose_slab(array, &region->chunk, wanted_slab_bytes(dataset, region));
    hw_box whole = {.size = array->shape}, first = hw_cell(&whole, &slab, 0);
    hw_require_share(slab_size(&self, &first), HW_SLAB_CAPACITY);
    hw_for_each_slab(region, &array->shape, &slab, dataset->indirect ? visit_in_parts : visit_slab, &self);
    advance(&self, NULL);
    free(self.own_buffer);
}
