/* A running process, as far as attaching must know it: its memory, and its modules with their
 * function symbols. Those are read from its memory, so a library that was upgraded since, or that
 * lies in a container, reads as well as any. Looking does not stop it. */
#ifndef ATTACH_HOST_H
#define ATTACH_HOST_H

#include "report/base/error.h"
#include "report/symbols/symbol_table.h"

#include <sys/types.h>

enum { PAGE = 4096 };

struct span_of_code {
    uint64_t start, end;
};

struct host_module {
    uint64_t bias, start, end;
    uint64_t unwind_index;     /* .eh_frame_hdr, or 0 */
    struct span_of_code slack; /* the unused rest of its last page of code */
    char soname[64];
    bool is_program, is_musl;
    bool has_allocator, is_to_hook;        /* a program's own malloc is not */
    struct symbol_table functions;         /* for the program, its full table if it has one */
    uint64_t errno_offset, dlerror_offset; /* in libc's thread-local storage */
    uint64_t attachment_pointer;           /* in the library */
    uint64_t loader_state;                 /* _r_debug, in the loader */
};

/* Unused bytes in a page of code: first for interrupted.c, and the rest for the stub. */
enum { SPARE_CODE_SIZE = 640, SPARE_CODE_FOR_TRANSFERS = 32 };

struct host {
    pid_t pid;
    pid_t living; /* a thread that has not ended, as the first may have */
    int memory;
    uint64_t spare_code; /* or 0 */
    char name[96];       /* "redis-server (4312)" */
    ARRAY(struct host_module) modules;
    const struct host_module *program, *loader, *libc,
        *library; /* the first and last may be NULL */
};

/* Refuses a process that the library cannot be loaded into. It is never closed. */
bool host_open(struct host *host, pid_t pid, struct error *error);

/* Both fail once it has ended or executed another program. Code can be written too. */
bool host_read(const struct host *host, uint64_t address, void *bytes, size_t size);
bool host_write(const struct host *host, uint64_t address, const void *bytes, size_t size);

/* Up to the first page that is not there. */
ssize_t host_read_some(const struct host *host, uint64_t address, void *bytes, size_t size);

/* Sets the error for a process that went away under us, and returns false. */
bool host_is_gone(const struct host *host, struct error *error);

const struct host_module *host_module_at(const struct host *host, uint64_t address);

/* By the loader's own list. */
bool host_loaded_before(const struct host *host, const struct host_module *first,
                        const struct host_module *second);

/* 0 if there is none. */
uint64_t function_address(const struct host_module *module, const char *name);

/* Free addresses that a jump reaches from a module, or 0. They are never above the program, where
 * its break grows, nor just below a stack. */
uint64_t host_room_near(const struct host *host, const struct host_module *module, size_t size);

#endif
