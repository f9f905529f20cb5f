#include "preload/runtime/jvm/frames.h"

#include "preload/base/hash.h"
#include "preload/record/recorder.h"
#include "preload/runtime/frame_cache.h"
#include "preload/runtime/jvm/metadata.h"

static struct frame_cache cache;

/* Whether a jmethodID is the address of a word that points at the method, as metadata.c needs. */
static bool ids_are_pointers;

static uint32_t ask_for_line(jmethodID method, jlocation bytecode_index)
{
    jint count = 0;
    jvmtiLineNumberEntry *table = NULL;
    if ((*jvm.jvmti)->GetLineNumberTable(jvm.jvmti, method, &count, &table) != JVMTI_ERROR_NONE)
        return 0;
    struct line_search search = {0};
    for (jint i = 0; i < count; i++)
        line_search_offer(&search, bytecode_index, table[i].start_location, table[i].line_number);
    jvm_release(table);
    return search.line;
}

static bool ask_jvmti(JNIEnv *jni, jmethodID method, jlocation bytecode_index,
                      struct java_place *place)
{
    jvmtiEnv *jvmti = jvm.jvmti;
    jclass class;
    if ((*jvmti)->GetMethodDeclaringClass(jvmti, method, &class) != JVMTI_ERROR_NONE)
        return false;
    char *signature = NULL, *name = NULL, *file = NULL;
    jvm_settle((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL), &signature);
    jvm_settle((*jvmti)->GetMethodName(jvmti, method, &name, NULL, NULL), &name);
    jvm_settle((*jvmti)->GetSourceFileName(jvmti, class, &file), &file);
    (*jni)->DeleteLocalRef(jni, class);

    bool named = signature && name;
    if (named) {
        java_place_name(place, span_of(signature), span_of(name), span_of(file ? file : ""));
        place->line = ask_for_line(method, bytecode_index);
    }
    jvm_release(signature);
    jvm_release(name);
    jvm_release(file);
    return named;
}

/* Whether metadata.c says of this method what JVMTI says. */
static bool reads_right(JNIEnv *jni, jmethodID method)
{
    const jlocation end = UINT16_MAX; /* so that the whole line table counts */
    struct java_place asked, read;
    return method && ask_jvmti(jni, method, end, &asked) && metadata_describe(method, end, &read) &&
           strcmp(asked.function, read.function) == 0 && strcmp(asked.file, read.file) == 0 &&
           asked.line == read.line;
}

bool frames_start(JNIEnv *jni)
{
    jclass string = (*jni)->FindClass(jni, "java/lang/String");
    if (jvm_threw(jni))
        return false;
    jmethodID method = (*jni)->GetMethodID(jni, string, "hashCode", "()I");
    ids_are_pointers = !jvm_threw(jni) && metadata_start() && reads_right(jni, method);
    return ids_are_pointers;
}

static frame_t named_frame(const char *function, const char *file, uint32_t line)
{
    return recorder_named_frame(&(struct frame_name){
        .function = function, .file = file, .line = line, .language = LANGUAGE_JAVA});
}

frame_t unknown_java_frame(void)
{
    return named_frame("[Java code]", NULL, 0);
}

static NOINLINE frame_t learn(JNIEnv *jni, jmethodID method, jlocation bytecode_index,
                              uint64_t hash)
{
    struct java_place place;
    if (jni ? !ask_jvmti(jni, method, bytecode_index, &place)
            : !metadata_describe(method, bytecode_index, &place))
        return unknown_java_frame();
    frame_t frame = named_frame(place.function, place.file, place.line);
    frame_cache_add(&cache, hash, frame);
    return frame;
}

frame_t java_frame(JNIEnv *jni, jmethodID method, jlocation bytecode_index)
{
    if (!method)
        return unknown_java_frame();
    uint64_t hash = hash_add(hash_add(0, (uintptr_t)method), bytecode_index);
    /* A redefined method keeps its id, which then points elsewhere, and may have other lines. */
    if (ids_are_pointers)
        hash = hash_add(hash, LOAD_RELAXED(*(uintptr_t *)method));
    return frame_cache_find(&cache, hash) ?: learn(jni, method, bytecode_index, hash);
}

void frames_forget(void)
{
    frame_cache_forget(&cache);
}

void push_java_stack(struct stack *stack, JNIEnv *jni)
{
    jvmtiFrameInfo frames[STACK_DEPTH_LIMIT + 1];
    jint depth = 0;
    if ((*jvm.jvmti)->GetStackTrace(jvm.jvmti, NULL, 0, COUNT_OF(frames), frames, &depth) !=
        JVMTI_ERROR_NONE)
        depth = 0;
    for (jint i = 0; i < depth; i++)
        stack_push(stack, java_frame(jni, frames[i].method, frames[i].location));
    if (depth == 0)
        stack_push(stack, unknown_java_frame());
}
