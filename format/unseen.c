#include "format/unseen.h"

#include "format/text.h"

/* Bun gives its exports a version, such as BUN_1.2. */
static bool has_bun_version(struct span names)
{
    for (size_t at = 0; at < names.size; at += strnlen(names.start + at, names.size - at) + 1) {
        if (names.size - at > strlen("BUN_") && after_prefix(names.start + at, "BUN_"))
            return true;
    }
    return false;
}

const char *unseen_runtime_exporting(const struct exports *exports)
{
    const void *image = exports->image;
    if (exports->has_go_mark || exports->has(image, "_cgo_topofstack"))
        return "Go";
    if (exports->has(image, "ruby_init"))
        return "Ruby";
    if (!exports->has(image, "napi_module_register"))
        return NULL;
    /* Node has megabytes of names, and Bun has no V8. */
    if (!exports->has(image, "v8dbg_TaggedSize") && has_bun_version(exports->names))
        return "Bun";
    /* Deno has Node-API and a part of libuv, without Node's own way to load an addon. */
    return exports->has(image, "uv_async_init") && !exports->has(image, "node_module_register")
               ? "Deno"
               : NULL;
}
