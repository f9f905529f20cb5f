/* Who owns a stack, for the layouts of many languages and package managers. */
#include "report/profile/owner.h"

#include "report/base/text.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define JS "js"
#define JAVA "java"
#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"
#define START "_start||/srv/app;__libc_start_main||" LIBC ";"

/* A frame is NAME|FILE|MODULE, where the module may be a language. One in a bin folder, and
 * /srv/app, are programs. */
static uint32_t add_frame(struct profile *profile, char *text)
{
    const char *name = strsep(&text, "|"), *file = strsep(&text, "|"), *module = text ?: "";
    struct function function = {.name = name,
                                .file = file,
                                .module = NONE,
                                .unnamed = strstr(name, "+0x"),
                                .language = strcmp(module, JS) == 0     ? LANGUAGE_JS
                                            : strcmp(module, JAVA) == 0 ? LANGUAGE_JAVA
                                                                        : LANGUAGE_NATIVE};
    bool is_program = strstr(module, "/bin/") || strcmp(module, "/srv/app") == 0;
    if (*module == '/')
        function.module =
            profile_add_module(profile, (struct module){.path = module, .is_program = is_program});
    struct frame frame = {profile_add_function(profile, function), file, 1, 0};
    return profile_add_named_location(profile, &frame, 1);
}

/* Stacks are root first, with a line each. The owner of the first is marked by a star. */
static void assert_owner(const char *stacks, struct selection selection)
{
    struct profile profile = {0};
    struct process *process = profile_add_process(&profile, "app.heapprof", "heapprof");
    process->has = HAS_ALLOC | HAS_LIVE;
    char *copy = xstrdup(stacks), *rest = copy;
    const char *owner = NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint32_t locations[16], depth = 0;
        for (char *frame; (frame = strsep(&line, ";"));) {
            owner = *frame == '*' ? ++frame : owner;
            locations[COUNT_OF(locations) - ++depth] = add_frame(&profile, frame);
        }
        struct stack stack = {.locations = locations + COUNT_OF(locations) - depth, .depth = depth};
        process_add_change(&profile, process,
                           (struct change){.stack = profile_add_stack(&profile, stack)},
                           (struct amount){.bytes = 64, .objects = 1});
    }
    array_push(&process->ticks, (struct tick){.change_count = process->changes.count});
    struct view view;
    assert_true(view_open(&view, &profile, &selection, &(struct error){0}));
    assert_string_equal(step_name(&view, owner_step(&view, 0)), owner);
    view_close(&view);
    profile_free(&profile);
    free(copy);
}

static void assert_owners(const char *const *cases)
{
    for (; *cases; cases++)
        assert_owner(*cases, (struct selection){0});
}

#define CASES(...) assert_owners((const char *const[]){__VA_ARGS__, NULL})

static void c_and_cpp(void **state)
{
    (void)state;
    CASES(START
          "*main|app.c|/srv/app;xmlParse||/usr/lib/libxml2.so.2;xmlNewNode||/usr/lib/libxml2.so.2",
          START "*load|app.cc|/srv/app;nlohmann::parse|/usr/include/nlohmann/json.hpp|/srv/app",
          START "*load|/b/app.cc|/srv/app;spd::log|/b/build/_deps/spdlog-src/log.h|/srv/app",
          START "*load|/b/app.c|/srv/app;cJSON_New|/b/third_party/cjson/cJSON.c|/srv/app",
          START "main|/vendor/shop/main.c|/srv/app;*load|/vendor/shop/load.c|/srv/app",
          START
          "main|app.c|/srv/app;*plugin_run|plugin.c|/opt/shop/libplugin.so;xmalloc|u.c|/srv/app",
          START "main|app.c|/srv/app;sqlite3_exec||/usr/lib/libsqlite3.so.0;*on_row|app.c|/srv/app",
          "start_thread||" LIBC
          ";worker||/usr/lib/libmq.so;*enqueue||/usr/lib/libmq.so;strdup||" LIBC);
}

static void installed_and_stripped_programs(void **state)
{
    (void)state;
    CASES("main||/usr/bin/shopd;*load||/usr/bin/shopd;inflateInit||/usr/lib/libz.so.1",
          "main||/usr/bin/shopd;*load||/usr/lib/shopd/store.so;inflateInit||/usr/lib/libz.so.1",
          "main||/usr/bin/shopd;*load||/usr/lib/libshopd.so.3;inflateInit||/usr/lib/libz.so.1",
          "main||/srv/app;*Prepare||/srv/app;app+0x10||/srv/app;app+0x20||/srv/app",
          "main||/srv/app;app+0x10||/srv/app;*app+0x20||/srv/app;inflateInit||/usr/lib/libz.so.1",
          "app+0x1||/srv/app;__libc_start_main||" LIBC ";*setup||/usr/lib/libssl.so.3",
          "*Parse||/srv/app;palloc||/srv/app;app+0x30||/srv/app\n"
          "Plan||/srv/app;palloc||/srv/app;app+0x30||/srv/app");
}

#define REGISTRY "/home/ann/.cargo/registry/src/index.crates.io-6f17/"
#define RUST_START "std::rt::lang_start_internal||/srv/app;"

static void rust(void **state)
{
    (void)state;
    CASES(RUST_START "*shop::load|src/load.rs|/srv/app;serde_json::de::from_str|" REGISTRY
                     "serde_json-1.0.1/src/de.rs|/srv/app;<T as alloc::slice::ConvertVec>::to_vec|"
                     "/rustc/9b00/library/alloc/src/slice.rs|/srv/app",
          RUST_START "rg::main|" REGISTRY "ripgrep-14.1.0/main.rs|/srv/app;*rg::search|" REGISTRY
                     "ripgrep-14.1.0/search.rs|/srv/app;regex::new|" REGISTRY
                     "regex-1.9.0/lib.rs|/srv/app",
          RUST_START "shop::main||/srv/app;tokio::block_on||/srv/app;*shop_core::load||/srv/app;"
                     "<&mut serde_json::De as serde::De>::read||/srv/app;bytes::grow||/srv/app",
          RUST_START "shop::main||/srv/app;*<shop::Order as core::clone::Clone>::clone||/srv/app;"
                     "<alloc::string::String as core::clone::Clone>::clone||/srv/app",
          RUST_START
          "*shop::main||/srv/app;<str>::to_uppercase||/srv/app;<[shop::Order]>::to_vec||/srv/app");
}

static void javascript(void **state)
{
    (void)state;
    CASES("route|/s/node_modules/express/route.js|" JS ";*order|/s/app.js|" JS
          ";clone|/s/node_modules/.pnpm/lodash@4/node_modules/lodash/clone.js|" JS,
          "*order|/s/app.js|" JS ";query|/s/node_modules/@db/client/index.js|" JS
          ";open||/s/node_modules/@db/client/db.node",
          "*order|/s/app.js|" JS ";keep||/s/build/Release/stripped.node",
          "order|/s/app.js|" JS ";*keep|/s/addon.c|/s/build/Release/addon.node",
          "*cli|/usr/lib/node_modules/shop/cli.js|" JS
          ";parse|/usr/lib/node_modules/shop/node_modules/yaml/index.js|" JS,
          "*route|/s/node_modules/fastify/route.js|" JS ";serialize|(eval)|" JS,
          "onEnd|/s/node_modules/raw-body/index.js|" JS ";*parse|/s/node_modules/body/json.js|" JS);
}

#define J(name) name "|X.java|" JAVA

static void java(void **state)
{
    (void)state;
    CASES(J("*Web.read") ";" J("com.unheard.json.Mapper.read") "\n" J("Web.main"),
          J("org.springframework.boot.loader.JarLauncher.main") ";" J("com.acme.App.main") ";" J(
              "*com.acme.orders.Store.load") ";" J("org.unheard.Pool.take") ";" J("java.util.List."
                                                                                  "add"),
          J("org.apache.spark.Task.run") ";" J("*com.acme.Job$.$anonfun$run$1") ";" J(
              "org.apache.spark.Row.copy") "\n" J("org.apache.spark.ExecutorBackend.main"),
          J("io.github.ann.App.main") ";" J("*io.github.ann.Store.load") ";" J(
              "io.github.bob.Lib.make"),
          J("app.Main.main") ";" J("*service.Cache.put") ";" J("net.unheard.Codec.encode"),
          J("com.acme.App.main") ";" J("*com.acme.App.pack") ";" J(
              "org.xerial.Snappy.raw") ";pack|s.c|/tmp/libsnappy.so");
}

static void interpreters(void **state)
{
    (void)state;
    CASES("main||/usr/bin/python3.11;*encode|/s/fast.c|/s/fast.so;PyList_New||/usr/bin/python3.11",
          "main||/usr/bin/python3.11;*empty||/v/lib/python3.11/site-packages/numpy/core.so",
          "*run|f.c|/s/f.so;eval||/usr/bin/python3;scan||/usr/lib/python3/lib-dynload/_json.so",
          "*run|f.c|/s/f.so;inflate||/opt/conda/lib/libz.so.1",
          "*load|/s/app.py|/s/fast.so;empty||/v/lib/python3.11/site-packages/numpy/core.so");
}

static void the_user_has_the_last_word(void **state)
{
    (void)state;
    assert_owner("main|app.c|/srv/app;*parse||/usr/lib/libxml2.so.2",
                 (struct selection){.own = "libxml2"});
    assert_owner("main|app.c|/srv/app;*xmalloc|u.c|/srv/app",
                 (struct selection){.own = "^xmalloc"});
    assert_owner("*main|/s/app.c|/srv/app;xmalloc|/s/u.c|/srv/app",
                 (struct selection){.own = "^/s/"});
    assert_owner("*main|/s/app.c|/srv/app;grow|/s/util/list.c|/srv/app",
                 (struct selection){.own = "^/s/", .not_own = "/util/"});
}

static void a_selector_does_not_change_what_is_a_wrapper(void **state)
{
    (void)state;
    assert_owner("*parse|a.c;pool_alloc|p.c\nplan|a.c;pool_alloc|p.c",
                 (struct selection){.focus = "parse"});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(c_and_cpp),
        cmocka_unit_test(installed_and_stripped_programs),
        cmocka_unit_test(rust),
        cmocka_unit_test(javascript),
        cmocka_unit_test(java),
        cmocka_unit_test(interpreters),
        cmocka_unit_test(the_user_has_the_last_word),
        cmocka_unit_test(a_selector_does_not_change_what_is_a_wrapper),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
