/* The worker processes, and the loop that hands them files and gathers what they report. */
#include "tools/folder/workers.h"

#include "base/environment.h"
#include "base/threads.h"
#include "tools/cli/message.h"
#include "tools/cli/progress.h"
#include "tools/cli/share.h"
#include "tools/file/geometry.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* A file of this size has a chunk for each of 32 threads, and so can use the machine by itself. */
#define LARGE_FILE_BYTES (128.0 * HW_MIB)

typedef enum note_kind { NOTE_PROGRESS, NOTE_WARNING, NOTE_ERROR, NOTE_RESULT } note_kind;

/* What a worker sends to the tool, followed by `size` bytes of text. The tool sends back only the index of
 * the next entry to work on. */
typedef struct note {
    size_t kind, size;
    double fraction;
} note;

typedef struct worker {
    pid_t process; /* 0 if there is none */
    int socket;
    bool busy;
    size_t entry;
    double fraction; /* how much of that file the progress bar has counted */
    char **warnings; /* held until the file ends, since it may have to start again */
    size_t warning_count;
    char *error;
} worker;

/* Files go through two rounds: the small ones side by side, and then the large ones one at a time. */
typedef struct crew {
    const hw_listing *listing;
    const char *verb;
    hw_file_task *task;
    void *context;
    json_t *outcomes;
    bool *large;  /* by entry */
    bool sharing; /* the first round, in which each worker has only a share of the memory */
    size_t size;  /* the number of workers in this round */
    worker workers[HW_SHARES];
} crew;

static bool send_all(int socket, const void *bytes, size_t size)
{
    for (ssize_t sent; size > 0; size -= (size_t)sent, bytes = (const char *)bytes + sent)
        if ((sent = send(socket, bytes, size, MSG_NOSIGNAL)) < 0)
            return false;
    return true;
}

static bool receive_all(int socket, void *bytes, size_t size)
{
    for (ssize_t got; size > 0; size -= (size_t)got, bytes = (char *)bytes + got)
        if ((got = recv(socket, bytes, size, 0)) <= 0)
            return false;
    return true;
}

/* ---- In a worker ---- */

static int socket_to_tool;
static const char *counted_verb;

static void send_note(note_kind kind, const char *text, double fraction)
{
    if (send_all(socket_to_tool, &(note){kind, strlen(text), fraction}, sizeof(note)))
        send_all(socket_to_tool, text, strlen(text));
}

static void send_message(bool is_error, const char *message)
{
    send_note(is_error ? NOTE_ERROR : NOTE_WARNING, message, 0);
}

static void send_progress(const char *verb, double fraction)
{
    if (strcmp(verb, counted_verb) == 0)
        send_note(NOTE_PROGRESS, "", fraction);
}

static _Noreturn void work(const crew *self, int socket)
{
    /* If the tool dies, SIGTERM lets this worker remove an unfinished output. So it must not stay ignored. */
    signal(SIGTERM, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    socket_to_tool = socket;
    counted_verb = self->verb;
    hw_divert_messages(send_message);
    hw_divert_progress(send_progress);
    if (self->sharing)
        hw_take_one_share(self->size > 1);
    hw_use_threads(hw_thread_count() / (int)self->size);
    for (size_t index; receive_all(socket, &index, sizeof index);) {
        json_t *result = hw_json_must(self->task(self->context, &self->listing->entries[index]));
        char *text = json_dumps(result, JSON_COMPACT);
        if (!text)
            hw_die("out of memory");
        send_note(NOTE_RESULT, text, 1);
        free(text);
        json_decref(result);
    }
    _exit(HW_EXIT_SUCCESS);
}

/* ---- In the tool ---- */

static void start_worker(crew *self, worker *started)
{
    int ends[2];
    hw_doing("start a process to work on files");
    fflush(stdout);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        hw_die_doing(strerror(errno));
    started->socket = ends[0];
    started->process = fork();
    if (started->process < 0)
        hw_die_doing(strerror(errno));
    if (started->process == 0) {
        /* While a copy of the tool's end stays open here, its worker would never see the socket close. */
        for (worker *other = self->workers; other < self->workers + self->size; other++)
            if (other->process || other == started)
                close(other->socket);
        work(self, ends[1]);
    }
    close(ends[1]);
}

/* Returns its status, as waitpid() gives it. */
static int end_worker(worker *ended)
{
    int status = 0;
    close(ended->socket);
    waitpid(ended->process, &status, 0);
    ended->process = 0;
    return status;
}

static void count_progress(const crew *self, worker *from, double fraction)
{
    hw_progress_add((fraction - from->fraction) * self->listing->entries[from->entry].bytes);
    from->fraction = fraction;
}

static void set_outcome(const crew *self, size_t index, json_t *outcome)
{
    json_array_set_new(self->outcomes, index, hw_json_must(outcome));
    if (json_is_string(outcome)) {
        hw_set_message_place(self->listing->entries[index].path);
        hw_complain("%s", json_string_value(outcome));
        hw_set_message_place(NULL);
    }
}

/* A NULL outcome means that the file outgrew its share of memory. It starts again among the large ones. */
static void end_file(crew *self, worker *from, json_t *outcome)
{
    hw_set_message_place(self->listing->entries[from->entry].path);
    for (size_t i = 0; i < from->warning_count; i++) {
        if (outcome)
            hw_warn("%s", from->warnings[i]);
        free(from->warnings[i]);
    }
    hw_set_message_place(NULL);
    if (outcome)
        set_outcome(self, from->entry, outcome);
    else
        self->large[from->entry] = true;
    count_progress(self, from, outcome ? 1 : 0);
    free(from->warnings);
    free(from->error);
    *from = (worker){.process = from->process, .socket = from->socket};
}

static void handle_death(crew *self, worker *dead)
{
    int status = end_worker(dead);
    if (self->sharing && WIFEXITED(status) && WEXITSTATUS(status) == HW_EXIT_OVER_SHARE) {
        end_file(self, dead, NULL);
        return;
    }
    if (!dead->error)
        dead->error =
            hw_format("the process that was working on it crashed or was killed (%s); it may be damaged",
                      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no signal");
    end_file(self, dead, hw_json_must(hw_json_text(dead->error)));
}

static void listen_to(crew *self, worker *from)
{
    note next;
    char *text = receive_all(from->socket, &next, sizeof next) ? hw_allocate(next.size + 1, 1) : NULL;
    if (!text || !receive_all(from->socket, text, next.size)) {
        handle_death(self, from);
    } else if (next.kind == NOTE_PROGRESS) {
        count_progress(self, from, next.fraction);
    } else if (next.kind == NOTE_RESULT) {
        end_file(self, from, hw_json_must(json_loads(text, 0, NULL)));
    } else if (next.kind == NOTE_WARNING) {
        from->warnings = hw_grow(from->warnings, from->warning_count, sizeof *from->warnings);
        from->warnings[from->warning_count++] = hw_format("%s", text);
    } else if (!from->error) {
        from->error = hw_format("%s", text);
    }
    free(text);
}

static void hand_out(crew *self, worker *idle, size_t index)
{
    if (!idle->process)
        start_worker(self, idle);
    idle->busy = true;
    idle->entry = index;
    send_all(idle->socket, &index, sizeof index); /* if it has died, listen_to() finds out */
}

/* Returns false if none is busy. */
static bool wait_for_notes(crew *self)
{
    struct pollfd sockets[HW_SHARES];
    bool any = false;
    for (size_t i = 0; i < self->size; i++) {
        sockets[i] = (struct pollfd){self->workers[i].busy ? self->workers[i].socket : -1, POLLIN, 0};
        any |= self->workers[i].busy;
    }
    if (any && poll(sockets, self->size, -1) < 0 && errno != EINTR)
        hw_die("cannot wait for the processes that work on files: %s", strerror(errno));
    for (size_t i = 0; i < self->size; i++)
        if (sockets[i].revents)
            listen_to(self, &self->workers[i]);
    return any;
}

/* One round: the small files if `sharing`, and otherwise the large ones. */
static void run_crew(crew *self, size_t size, bool sharing)
{
    self->size = size;
    self->sharing = sharing;
    size_t next = 0;
    do {
        for (worker *each = self->workers; each < self->workers + size; each++)
            for (; !each->busy && next < self->listing->count; next++)
                if (self->listing->entries[next].kind == HW_ENTRY_DATA && self->large[next] != sharing)
                    hand_out(self, each, next);
    } while (wait_for_notes(self));
    for (worker *each = self->workers; each < self->workers + size; each++)
        if (each->process)
            end_worker(each);
}

json_t *hw_work_through(const hw_listing *listing, const char *verb, hw_file_task *task, void *context)
{
    crew self = {listing, verb,         task,
                 context, json_array(), .large = hw_allocate(listing->count, sizeof(bool))};
    size_t small_count = 0;
    double bytes = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const hw_entry *entry = &listing->entries[i];
        hw_json_append(self.outcomes, json_null());
        if (entry->kind == HW_ENTRY_BAD)
            set_outcome(&self, i, hw_json_text(entry->why));
        if (entry->kind != HW_ENTRY_DATA)
            continue;
        self.large[i] = entry->bytes >= LARGE_FILE_BYTES;
        small_count += !self.large[i];
        bytes += entry->bytes;
    }
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, no status can be had */
    hw_progress_start(verb, bytes);
    /* If all work must go to the GPU, one process starts CUDA for it. */
    size_t most = hw_get_environment()->backend == H5WARP_BACKEND_GPU ? 1 : (size_t)hw_thread_count();
    run_crew(&self, hw_least(hw_least(most, HW_SHARES), small_count), true);
    run_crew(&self, 1, false);
    hw_progress_clear();
    free(self.large);
    return hw_json_must(self.outcomes);
}
