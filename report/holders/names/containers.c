#include "report/holders/names/containers.h"

#include "report/base/memory.h"
#include "report/base/text.h"

bool is_library_type(const char *name)
{
    static const char *const prefixes[] = {
        "std::",       "__gnu_cxx::", "absl::",      "boost::",    "core::",       "alloc::",
        "hashbrown::", "indexmap::",  "once_cell::", "lock_api::", "lazy_static::"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(name, prefixes[i]))
            return true;
    }
    return false;
}

char *familiar_name(const char *name)
{
    static const struct {
        const char *long_form, *short_form;
    } spellings[] = {
        {"__cxx11::", ""},
        {"__1::", ""},
        {"basic_string<char, std::char_traits<char>, std::allocator<char> >", "string"},
        {", alloc::alloc::Global", ""},
        {"alloc::string::", ""},
        {"ArcInner<", "Arc<"},
        {"RcInner<", "Rc<"},
        {"RcBox<", "Rc<"},
    };
    char *text = xstrdup(name);
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        size_t from = strlen(spellings[i].long_form), to = strlen(spellings[i].short_form);
        for (char *at = text; (at = strstr(at, spellings[i].long_form)); at += to) {
            memmove(at + to, at + from, strlen(at + from) + 1);
            memcpy(at, spellings[i].short_form, to);
        }
    }
    /* What Rust's thread_local! declares inside the variable that the user named. */
    char *hidden = strstr(text, "::{constant");
    if (hidden)
        *hidden = '\0';
    return text;
}

/* Whether "std::__cxx11::list<int>" is an instance of "list". */
static bool is_instance(const char *name, const char *template)
{
    const char *arguments = strchr(name, '<');
    size_t size = strlen(template);
    return arguments && (size_t)(arguments - name) > size && arguments[-1 - (long)size] == ':' &&
           memcmp(arguments - size, template, size) == 0 && !strstr(strrchr(name, '>') ?: "", "::");
}

const struct container_rule *container_rule(const char *name)
{
    static const struct container_rule rules[] = {
        /* libstdc++ */
        {"_Rb_tree", DISGUISES_NODES, 1, 32},
        {"_Rb_tree_iterator", DISGUISES_NODES, 0, 32},
        {"_Hashtable", DISGUISES_NODES, 1, 8},
        {"_List_base", DISGUISES_NODES, 0, 16},
        {"_List_iterator", DISGUISES_NODES, 0, 16},
        {"_Fwd_list_base", DISGUISES_NODES, 0, 8},
        {"__aligned_buffer", DISGUISES_VALUE, 0, 0},
        {"__aligned_membuf", DISGUISES_VALUE, 0, 0},
        /* libc++ */
        {"__tree", DISGUISES_NODES, 0, 32},
        {"__hash_table", DISGUISES_NODES, 0, 16},
        {"__list_imp", DISGUISES_NODES, 0, 16},
        /* Rust */
        {"RawVec", DISGUISES_ARRAY, 0, 0},
        {"RawTable", DISGUISES_ARRAY, 0, 0},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (is_instance(name, rules[i].name))
            return &rules[i];
    }
    return NULL;
}

const char *weak_pointer_name(const char *name)
{
    return is_instance(name, "weak_ptr") ? "weak_ptr" : is_instance(name, "Weak") ? "Weak" : NULL;
}

const char *container_name(const char *name)
{
    static const char *const names[] = {"std::vector",
                                        "std::deque",
                                        "std::list",
                                        "std::forward_list",
                                        "std::map",
                                        "std::multimap",
                                        "std::set",
                                        "std::multiset",
                                        "std::unordered_map",
                                        "std::unordered_set",
                                        "std::unordered_multimap",
                                        "std::unordered_multiset",
                                        "Vec",
                                        "VecDeque",
                                        "LinkedList",
                                        "HashMap",
                                        "HashSet",
                                        "BTreeMap",
                                        "BTreeSet",
                                        "BinaryHeap"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *colon = strrchr(names[i], ':');
        if (is_instance(name, colon ? colon + 1 : names[i]))
            return names[i];
    }
    return NULL;
}
