/* The JVM's own entry for diagnostic commands moves within its table from one release to the next,
 * so they go through the JDK's library that wraps it. That loads no class. */
#include "preload/runtime/jvm/logging.h"

#include "format/text.h"
#include "preload/host/image.h"

#include <dlfcn.h>

enum { FIRST_VERSION_THAT_LOGS = 11, PATH_SIZE = 1024, COMMAND_SIZE = 256 };

typedef jint loader(JavaVM *vm, void *reserved);
typedef jstring commander(JNIEnv *jni, jobject unused, jstring command);

/* NULL in an image that jlink made without the module jdk.management. */
static void *open_management(void)
{
    char *folder = NULL, path[PATH_SIZE];
    jvm_settle((*jvm.jvmti)->GetSystemProperty(jvm.jvmti, "java.home", &folder), &folder);
    struct fixed_text text = fixed_text_in(path, sizeof path);
    append(&text, folder ? folder : "");
    append(&text, "/lib/libmanagement_ext.so");
    jvm_release(folder);
    void *library = text.cut ? NULL : dlopen(path, RTLD_LAZY);
    if (!library)
        dlerror();
    return library;
}

static jstring run(JNIEnv *jni, commander *execute, const char *command)
{
    jstring line = (*jni)->NewStringUTF(jni, command);
    jstring answer = jvm_threw(jni) ? NULL : execute(jni, NULL, line);
    return jvm_threw(jni) ? NULL : answer;
}

/* `line` is from VM.log's list: " #0: stdout all=warning uptime,level,tags". An output loses its
 * decorators unless they are given again. */
static bool mute_output(JNIEnv *jni, commander *execute, const char *list, const char *name)
{
    char command[COMMAND_SIZE];
    struct fixed_text text = fixed_text_in(command, sizeof command);
    append(&text, ": ");
    append(&text, name);
    append(&text, " ");
    const char *line = strstr(list, command);
    if (!line)
        return false;
    const char *selection = line + text.size, *decorators = selection + strcspn(selection, " \n");
    if (after_prefix(selection, "all=off "))
        return true;
    if (*decorators++ != ' ')
        return false;
    text = fixed_text_in(command, sizeof command);
    append(&text, "VM.log what=jvmti=off output=");
    append(&text, name);
    append(&text, " decorators=");
    append_sized(&text, decorators, strcspn(decorators, " \n"));
    jstring complaint = text.cut ? NULL : run(jni, execute, command);
    return complaint && (*jni)->GetStringLength(jni, complaint) == 0;
}

static bool mute(JNIEnv *jni, commander *execute)
{
    jstring answer = run(jni, execute, "VM.log list");
    const char *list = answer ? (*jni)->GetStringUTFChars(jni, answer, NULL) : NULL;
    if (jvm_threw(jni) || !list)
        return false;
    bool is_mute =
        mute_output(jni, execute, list, "stdout") && mute_output(jni, execute, list, "stderr");
    (*jni)->ReleaseStringUTFChars(jni, answer, list);
    return is_mute;
}

bool logging_mute_jvmti(JNIEnv *jni)
{
    if (jvm.version < FIRST_VERSION_THAT_LOGS)
        return true;
    void *library = open_management();
    struct link_map *image;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &image) != 0)
        return false;
    loader *load = image_address_of(image, "JNI_OnLoad");
    commander *execute = image_address_of(
        image, "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand");
    bool is_loaded = load && execute && load(jvm.vm, NULL) > 0;
    bool is_mute = !jvm_threw(jni) && is_loaded && mute(jni, execute);
    dlclose(library);
    return is_mute;
}
