#include "report/commands/run/lookout.h"

#include "format/outside.h"
#include "report/base/terminal.h"
#include "report/base/units.h"
#include "report/input/capture.h"
#include "report/input/outside.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/stat.h>
#include <unistd.h>

/* In seconds. The first looks come sooner, for a program that is killed early. */
static const double FIRST_PAUSE = 0.125, PAUSE = 1;

/* After listing the folder, it waits so many times as long before it does so again. */
static const double LISTING_REST = 50;

enum { THREAD_STACK_SIZE = 1 << 20, DEFAULT_MAX_SIZE = 64 << 20 };

struct lookout {
    struct run run;
    bool with_descendants;
    pthread_t thread;
    sem_t stop;
    struct observers observers;
    double max_size, listing_due;
};

static void follow_new(struct lookout *lookout)
{
    double work = processor_seconds();
    if (monotonic_seconds() < lookout->listing_due)
        return;
    struct run_recordings recordings =
        run_recordings_find(&lookout->run, lookout->with_descendants);
    array_each(recording, &recordings.all)
        observers_follow(&lookout->observers, recording->path);
    lookout->listing_due = monotonic_seconds() + LISTING_REST * (processor_seconds() - work);
    run_recordings_free(&recordings);
}

/* The folder may be another user's, so the file is always one that we have made. */
static int open_beside(const struct observer *observer, const char *path)
{
    const int flags = O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    struct stat recording, own;
    if (stat(observer->path, &recording) != 0)
        return -1;
    int file = observer->saved ? open(path, flags) : -1;
    if (file >= 0 && fstat(file, &own) == 0 && S_ISREG(own.st_mode) && own.st_nlink == 1 &&
        (size_t)own.st_size == observer->saved)
        return file;
    if (file >= 0)
        close(file);
    unlink(path);
    file = open(path, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    if (file >= 0)
        (void)!fchown(file, recording.st_uid, (gid_t)-1);
    return file;
}

static void save_beside(struct observer *observer)
{
    char *path = readings_path(observer->path);
    int file = open_beside(observer, path);
    free(path);
    if (file < 0)
        return;
    off_t held = lseek(file, 0, SEEK_END);
    size_t rest = observer->readings.count - held;
    bool is_saved =
        held >= 0 && write(file, observer->readings.items + held, rest) == (ssize_t)rest;
    observer->saved = is_saved ? observer->readings.count : 0;
    close(file);
}

/* Returns false if the readings must stay beside it. */
static bool move_into_recording(const struct lookout *lookout, struct observer *observer)
{
    int file = open(observer->path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return access(observer->path, F_OK) != 0;
    struct identity identity;
    struct stat status;
    bool is_done = !read_identity(file, &identity) ||
                   identity.start_us != observer->identity.start_us || observer->last_look == 0;
    if (!is_done && !writer_is_alive(file) && fstat(file, &status) == 0) {
        double room = lookout->max_size - (double)(status.st_size + sizeof(struct trailer_end));
        readings_thin(&observer->readings, (size_t)fmax(room, 0));
        is_done = (double)observer->readings.count > room ||
                  readings_append_to(file, &observer->readings);
    }
    close(file);
    return is_done;
}

static void keep_readings(struct lookout *lookout, bool is_last)
{
    array_each(observer, &lookout->observers.all) {
        if ((is_last || !observer->pid) && move_into_recording(lookout, observer)) {
            char *path = readings_path(observer->path);
            unlink(path);
            free(path);
        } else if (observer->saved != observer->readings.count) {
            save_beside(observer);
        }
    }
    observers_forget_ended(&lookout->observers, 0);
}

static bool is_stopped_within(struct lookout *lookout, double seconds)
{
    double deadline = monotonic_seconds() + seconds;
    struct timespec until = {(time_t)deadline, (long)(fmod(deadline, 1) * 1e9)};
    return sem_clockwait(&lookout->stop, CLOCK_MONOTONIC, &until) == 0;
}

static void *keep_watch(void *context)
{
    struct lookout *lookout = context;
    double start = monotonic_seconds();
    while (!is_stopped_within(lookout,
                              fmin(fmax((monotonic_seconds() - start) / 4, FIRST_PAUSE), PAUSE))) {
        follow_new(lookout);
        observers_look(&lookout->observers, NULL);
        keep_readings(lookout, false);
    }
    keep_readings(lookout, true);
    return NULL;
}

struct lookout *lookout_start(const struct run *run, bool with_descendants)
{
    struct lookout *lookout = xcalloc(1, sizeof *lookout);
    *lookout = (struct lookout){.run = *run, .with_descendants = with_descendants};
    if (!parse_size(getenv("HEAPPROF_MAX_SIZE") ?: "", &lookout->max_size))
        lookout->max_size = DEFAULT_MAX_SIZE;
    sem_init(&lookout->stop, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    if (pthread_create(&lookout->thread, &attributes, keep_watch, lookout) != 0) {
        free(lookout);
        lookout = NULL;
    }
    pthread_attr_destroy(&attributes);
    return lookout;
}

void lookout_finish(struct lookout *lookout)
{
    if (!lookout)
        return;
    sem_post(&lookout->stop);
    pthread_join(lookout->thread, NULL);
    observers_free(&lookout->observers);
    free(lookout);
}
