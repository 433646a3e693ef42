#include "tools/file/readers.h"

#include "base/threads.h"
#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/file/references.h"
#include "tools/repack/chunking.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_READERS 32
#define SLAB_BYTES (128 * HW_MIB)

/* A variable-length value may be a whole image, so few are read at a time. */
#define INDIRECT_VALUES 256

/* A smaller slab takes less time to read than to hand out. */
#define SMALLEST_SHARED_BYTES (1.0 * HW_MIB)

/* A reader holds a chunk about three times over, so large chunks keep some readers idle. */
#define GRAIN_BYTES_IN_ALL_READERS (256.0 * HW_MIB)

/* So that shares differ by a quarter at most. */
#define PIECES_PER_SHARE 4

typedef struct request {
    hobj_ref_t address;
    hw_box box;
    hw_shape grain;
    size_t buffer_offset;
    size_t share, shares;
} request;

static struct {
    const char *path;
    uint8_t *buffers; /* two slabs, shared with the readers */
    size_t count;
    pid_t processes[MOST_READERS];
    int sockets[MOST_READERS];
} readers;

/* ---- In a reader ---- */

static int parent_socket;

/* An empty reply is success. */
static void reply(const char *message)
{
    char text[HW_MESSAGE_SIZE] = "";
    snprintf(text, sizeof text, "%s", message);
    if (send(parent_socket, text, sizeof text, MSG_NOSIGNAL) < 0 || *message)
        _exit(HW_EXIT_FAILURE);
}

/* Reads the part of `piece` that lies in the slab. */
static void read_piece(hid_t dataset, const request *job, hw_box piece)
{
    hw_box in_slab = piece;
    for (int axis = 0; axis < piece.size.rank; axis++) {
        hsize_t end = piece.start[axis] + piece.size.extent[axis];
        if (piece.start[axis] < job->box.start[axis])
            piece.start[axis] = job->box.start[axis];
        in_slab.size.extent[axis] = piece.size.extent[axis] = end - piece.start[axis];
        in_slab.start[axis] = piece.start[axis] - job->box.start[axis];
    }
    HW_SCOPED type = hw_must(H5Dget_type(dataset));
    HW_SCOPED file_space = hw_must(H5Dget_space(dataset));
    HW_SCOPED slab_space = hw_memory_space(&job->box.size);
    HW_SCOPED from = hw_select(file_space, &piece);
    HW_SCOPED to = hw_select(slab_space, &in_slab);
    if (H5Dread(dataset, type, to, from, H5P_DEFAULT, readers.buffers + job->buffer_offset) < 0)
        reply(hw_hdf5_cause());
}

/* Cuts the slab between grains, along as few axes as give enough pieces, and reads one share of those. */
static void read_share(hid_t dataset, const request *job)
{
    hw_box aligned = job->box;
    for (int axis = 0; axis < aligned.size.rank; axis++) {
        hsize_t lead = aligned.start[axis] % job->grain.extent[axis];
        aligned.start[axis] -= lead;
        aligned.size.extent[axis] += lead;
    }
    hw_shape piece = aligned.size;
    hsize_t pieces = 1, wanted = PIECES_PER_SHARE * job->shares;
    for (int axis = 0; axis < piece.rank && pieces < wanted; axis++) {
        hsize_t grains = hw_divide_up(piece.extent[axis], job->grain.extent[axis]);
        hsize_t in_piece = grains / hw_divide_up(wanted, pieces);
        piece.extent[axis] = (in_piece ? in_piece : 1) * job->grain.extent[axis];
        pieces *= hw_divide_up(aligned.size.extent[axis], piece.extent[axis]);
    }
    for (hsize_t n = pieces * job->share / job->shares; n < pieces * (job->share + 1) / job->shares; n++)
        read_piece(dataset, job, hw_cell(&aligned, &piece, n));
}

static _Noreturn void serve(int socket)
{
    parent_socket = socket;
    hw_before_dying(reply);
    hid_t file = H5I_INVALID_HID, dataset = H5I_INVALID_HID;
    hobj_ref_t address = 0;
    for (request job; recv(socket, &job, sizeof job, MSG_WAITALL) == sizeof job; reply("")) {
        if (file < 0)
            file = hw_open_file(readers.path);
        if (dataset < 0 || address != job.address) {
            hw_close(&dataset);
            dataset = hw_open_address(file, address = job.address);
        }
        read_share(dataset, &job);
    }
    _exit(HW_EXIT_SUCCESS);
}

/* ---- In the tool ---- */

/* h5warp_probe() knows this too, but it waits for CUDA to start. */
static int core_count(void)
{
    const char *setting = getenv("H5WARP_THREADS");
    long count = setting ? strtol(setting, NULL, 10) : 0;
    cpu_set_t allowed;
    if (count <= 0)
        count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : MOST_READERS;
    return (int)hw_least((hsize_t)count, MOST_READERS);
}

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

/* Where the system refuses memory or processes, the tool does its own reading. */
void hw_start_readers(const char *path)
{
    int cores = core_count();
    readers.path = path;
    readers.buffers = mmap(NULL, 2 * HW_SLAB_CAPACITY, PROT_READ | PROT_WRITE,
                           MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    while (readers.buffers != MAP_FAILED && readers.count < (size_t)cores && start_reader())
        readers.count++;
    hw_use_threads(cores);
}

void hw_stop_readers(void)
{
    for (size_t i = 0; i < readers.count; i++)
        shutdown(readers.sockets[i], SHUT_RDWR);
    for (size_t i = 0; i < readers.count; i++) {
        waitpid(readers.processes[i], NULL, 0);
        close(readers.sockets[i]);
    }
    readers.count = 0;
}

typedef struct stream {
    const hw_dataset *dataset;
    bool sparse;
    hw_slab_user *use;
    void *context;
    size_t shares; /* 0 if the readers cannot help */
    request pending;
    bool reading;
} stream;

static size_t slab_size(const stream *self, const hw_box *box)
{
    return (size_t)hw_bytes(&box->size, self->dataset->array.element_size);
}

static void use_slab(const stream *self, const hw_box *box, void *values)
{
    self->use(self->context, box, values);
    hw_progress_add((double)slab_size(self, box));
}

static _Noreturn void die_reading(const stream *self, const char *cause)
{
    hw_doing_read(self->dataset);
    hw_die_doing(cause);
}

static void ask_readers(stream *self, const hw_box *box)
{
    request *job = &self->pending;
    job->box = *box;
    job->buffer_offset = job->buffer_offset ? 0 : HW_SLAB_CAPACITY;
    if (self->sparse)
        memset(readers.buffers + job->buffer_offset, 0, slab_size(self, box));
    /* A reader that has gone shows when its reply is due. */
    for (job->share = 0; job->share < job->shares; job->share++)
        send(readers.sockets[job->share], job, sizeof *job, MSG_NOSIGNAL);
}

static void await_readers(const stream *self)
{
    for (size_t i = 0; i < self->shares; i++) {
        char cause[HW_MESSAGE_SIZE];
        if (recv(readers.sockets[i], cause, sizeof cause, MSG_WAITALL) != sizeof cause)
            die_reading(self, "the process that was reading it crashed or was killed");
        if (*cause)
            die_reading(self, cause);
    }
}

/* Has the readers start on `next`, if any, and meanwhile uses the slab that they have finished. */
static void advance(stream *self, const hw_box *next)
{
    bool finished_one = self->reading;
    request finished = self->pending;
    if (finished_one)
        await_readers(self);
    if (next)
        ask_readers(self, next);
    self->reading = next != NULL;
    if (finished_one)
        use_slab(self, &finished.box, readers.buffers + finished.buffer_offset);
}

static void read_here(const stream *self, const hw_box *box, void *values)
{
    const char *cause = hw_read_box(self->dataset, box, values);
    if (cause)
        die_reading(self, cause);
    use_slab(self, box, values);
    if (self->dataset->indirect)
        hw_reclaim(self->dataset->type, hw_volume(&box->size), values);
}

static void visit_slab(void *context, const hw_box *box)
{
    stream *self = context;
    size_t size = slab_size(self, box);
    bool fits = readers.buffers != MAP_FAILED && size <= HW_SLAB_CAPACITY;
    if (fits && self->shares > 0 && (double)size >= SMALLEST_SHARED_BYTES) {
        advance(self, box);
        return;
    }
    advance(self, NULL);
    void *values = fits ? readers.buffers : hw_allocate(size, 1);
    if (fits && (self->sparse || self->dataset->indirect))
        memset(values, 0, size);
    read_here(self, box, values);
    if (!fits)
        free(values);
}

static void visit_in_parts(void *context, const hw_box *box)
{
    hw_array values = {.shape = box->size, .grain = hw_ones(box->size.rank), .element_size = 1};
    hw_shape part = hw_choose_slab(&values, &values.grain, INDIRECT_VALUES),
             parts = hw_grid(&box->size, &part);
    for (hsize_t n = 0; n < hw_volume(&parts); n++) {
        hw_box cell = hw_cell(box, &part, n);
        visit_slab(context, &cell);
    }
}

void hw_read_slabs(const hw_dataset *dataset, const hw_region *region, bool sparse, hw_slab_user *use,
                   void *context)
{
    if (region->count == 0)
        return;
    const hw_array *array = &dataset->array;
    stream self = {.dataset = dataset, .sparse = sparse, .use = use, .context = context};
    /* h5warp's own chunks are decoded here, where the GPU is. */
    if (!dataset->indirect && dataset->h5warp_filter < 0) {
        double room = GRAIN_BYTES_IN_ALL_READERS / hw_bytes(&array->grain, array->element_size);
        self.shares = hw_least(readers.count, (hsize_t)fmax(1, room));
    }
    self.pending =
        (request){.address = dataset->object->address, .grain = array->grain, .shares = self.shares};
    size_t bytes = dataset->indirect ? INDIRECT_VALUES * array->element_size : SLAB_BYTES;
    hw_shape slab = hw_choose_slab(array, &region->chunk, bytes);
    hw_for_each_slab(region, &array->shape, &slab, dataset->indirect ? visit_in_parts : visit_slab, &self);
    advance(&self, NULL);
}
