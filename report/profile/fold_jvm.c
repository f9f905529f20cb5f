/* Shows the JVM's own native frames as a Java developer knows them: the compiler, the garbage
 * collector, class metadata, threads. Java frames, JNI libraries and agents stay as they are. */
#include "report/base/text.h"
#include "report/profile/fold.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Both lists are of prefixes. The threads' names serve when libjvm.so has no symbols. */
struct area {
    const char *name;
    const char *const *functions, *const *threads;
    const char *name_of_mappings; /* in the mmap heap, if it is another */
};

// clang-format off
/* The first that fits any frame wins: what the compiler spends on class metadata is its own. */
static const struct area areas[] = {
    {"[JVM: compiler]",
     LIST("CompileBroker::", "CompilationPolicy::", "TieredThresholdPolicy::", "CodeCache::",
          "CodeHeap::", "nmethod::", "Deoptimization::", "AdapterHandlerLibrary::"),
     LIST("C1 Compiler", "C2 Compiler", "JVMCI", "Sweeper thread"), NULL},
    {"[JVM: Flight Recorder]", LIST("Jfr", "jfr_"), LIST("JFR "), NULL},
    {"[JVM: garbage collector]",
     LIST("G1", "ZHeap", "ZDriver", "ZPage", "ZCollectedHeap", "XHeap", "XDriver", "Shenandoah",
          "PSScavenge", "PSParallelCompact", "PSYoungGen", "PSOldGen", "ParallelScavengeHeap",
          "SerialHeap", "GenCollectedHeap", "DefNewGeneration", "TenuredGeneration",
          "ConcurrentGCThread::", "WorkerThread::", "GangWorker::", "GCTaskThread::",
          "Universe::initialize_heap", "StringDedup"),
     LIST("GC Thread", "G1 ", "ZWorker", "ZDriver", "XWorker", "Shenandoah", "ParGC"),
     "[JVM: Java heap and collector]"},
    {"[JVM: class metadata]",
     LIST("ClassFileParser::", "SystemDictionary::", "ClassLoader", "KlassFactory::", "Metaspace",
          "metaspace::", "SymbolTable::", "InstanceKlass::link_", "LinkResolver::", "ConstantPool",
          "Verifier::", "Modules::", "VM_RedefineClasses::", "JVM_DefineClass",
          "JVM_LookupDefineClass", "JVM_FindClass"),
     NULL, NULL},
    {"[JVM: threads]",
     LIST("JVM_StartThread", "JavaThread::JavaThread", "Thread::Thread", "os::create_thread",
          "Thread::initialize_thread_current", "Thread::record_stack_base_and_size",
          "ThreadsSMRSupport::", "attach_current_thread", "JavaThread::exit"),
     NULL, NULL},
    {"[JVM: locks]", LIST("ObjectSynchronizer::", "ObjectMonitor::", "LightweightSynchronizer::"),
     NULL, NULL},
    {"[JVM: interned strings]", LIST("StringTable::", "JVM_InternString"), NULL, NULL},
    {"[JVM: start-up]", LIST("JNI_CreateJavaVM", "Threads::create_vm"), NULL, NULL},
};

static const char *const *const jvm_modules = LIST("libjvm.so", "libjli.so");

/* The native halves of the JDK's classes. */
static const char *const *const jdk_modules = LIST(
    "libjava.so", "libzip.so", "libnio.so", "libnet.so", "libjimage.so", "libverify.so",
    "libmanagement", "libinstrument.so");

static const char *const *const system_modules = LIST(
    "libc.so", "libpthread.so", "libdl.so", "ld-linux", "libstdc++.so", "libgcc_s.so", "libz.so",
    "libnuma.so", "libnss_");
// clang-format on

enum kind { KIND_OTHER, KIND_JAVA, KIND_GENERATED, KIND_JVM, KIND_JDK, KIND_SYSTEM };

static enum kind kind_of_function(const struct profile *profile, const struct function *function)
{
    if (!function)
        return KIND_OTHER;
    if (function->language == LANGUAGE_JAVA)
        return KIND_JAVA;
    if (function->module == NONE)
        return function->unnamed ? KIND_GENERATED : KIND_OTHER;
    const char *module = module_name_of(profile, function);
    if (strcmp(module, "java") == 0) /* the launcher, whose exit handlers allocate too */
        return KIND_JVM;
    return starts_with_any(module, jvm_modules)      ? KIND_JVM
           : starts_with_any(module, jdk_modules)    ? KIND_JDK
           : starts_with_any(module, system_modules) ? KIND_SYSTEM
                                                     : KIND_OTHER;
}

static enum kind kind_of(const struct fold_stack *stack, size_t step)
{
    return kind_of_function(stack->profile, fold_function(stack, step));
}

bool is_sign_of_jvm(const struct profile *profile, const struct function *function)
{
    enum kind kind = kind_of_function(profile, function);
    return kind == KIND_JAVA || kind == KIND_JVM || kind == KIND_JDK;
}

static bool is_from_jvm(const struct fold_stack *stack)
{
    for (size_t step = 0; step < stack->steps.count; step++)
        if (is_sign_of_jvm(stack->profile, fold_function(stack, step)))
            return true;
    return false;
}

static bool fits(const struct area *area, const struct fold_stack *stack, size_t first, size_t end)
{
    for (size_t step = first; step < end; step++) {
        if (starts_with_any(fold_function(stack, step)->name, area->functions))
            return true;
    }
    return first == 0 && starts_with_any(stack->stack->thread, area->threads);
}

/* The area of the JVM's steps from `first` up to `end`, or NULL. */
static const char *area_of(const struct fold_stack *stack, size_t first, size_t end)
{
    bool is_mapping = stack->stack->heap == HEAP_MMAP;
    for (const struct area *area = areas; area < areas + COUNT_OF(areas); area++) {
        if (fits(area, stack, first, end))
            return is_mapping && area->name_of_mappings ? area->name_of_mappings : area->name;
    }
    return NULL;
}

/* Steps are rewritten in place: `kept` never passes the step that is being read. */
static void keep_made_up(struct fold_stack *stack, size_t *kept, const char *name)
{
    stack->steps.items[(*kept)++] = (struct fold_step){NONE, name};
}

/* Until the library has attached, and in a JVM that it does not know, Java code is bare addresses,
 * and whatever the unwinder found beyond them is junk. Returns the first step after them. */
static size_t skip_generated_code(const struct fold_stack *stack)
{
    size_t step = stack->steps.count;
    while (step > 0 && kind_of(stack, step - 1) != KIND_GENERATED)
        step--;
    return step;
}

/* The end of the JVM's steps that start here, with the system's around them, or `first` if there
 * are none. */
static size_t end_of_jvm_steps(const struct fold_stack *stack, size_t first)
{
    size_t end = first;
    bool has_jvm = false;
    for (; end < stack->steps.count; end++) {
        enum kind kind = kind_of(stack, end);
        if (kind != KIND_JVM && kind != KIND_SYSTEM && !(has_jvm && kind == KIND_JDK))
            break;
        has_jvm |= kind == KIND_JVM;
    }
    return has_jvm ? end : first;
}

/* The launcher of java, javac and the rest, which only reads arguments and loads the JVM. */
static bool is_launcher(const struct fold_stack *stack)
{
    for (size_t step = 0; step < stack->steps.count; step++) {
        const struct function *function = fold_function(stack, step);
        if (function && starts_with(function->name, "JLI_"))
            return true;
    }
    return false;
}

static bool is_noise(const struct fold_stack *stack, size_t step)
{
    enum kind kind = kind_of(stack, step);
    return (kind == KIND_JDK || kind == KIND_SYSTEM) && fold_function(stack, step)->unnamed;
}

void fold_jvm(struct fold_stack *stack)
{
    if (!is_from_jvm(stack))
        return;
    size_t kept = 0, step = skip_generated_code(stack);
    if (step > 0) {
        keep_made_up(stack, &kept, "[Java code]");
    } else if (is_launcher(stack)) {
        keep_made_up(stack, &kept, "[JVM: start-up]");
        step = stack->steps.count;
    }
    while (step < stack->steps.count) {
        size_t end = end_of_jvm_steps(stack, step);
        if (end == step) {
            if (!is_noise(stack, step))
                stack->steps.items[kept++] = stack->steps.items[step];
            step++;
            continue;
        }
        /* What the JVM does plainly for its caller, such as Unsafe's malloc, is the caller's. */
        const char *area = area_of(stack, step, end);
        if (area || kept == 0)
            keep_made_up(stack, &kept, area ? area : "[JVM: other]");
        step = end;
    }
    stack->steps.count = kept;
}
