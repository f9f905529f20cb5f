# libheapprof.so: preload/ and format/.

LIBRARY_SOURCES := $(wildcard format/*.c preload/*/*.c preload/*/*/*.c)
LIBRARY_OBJECTS = $(LIBRARY_SOURCES:%.c=$(BUILD)/library/%.o)

# These follow CFLAGS because the library needs them, whatever a distribution passes:
# -O2 for the tail calls of the fast path, and unwind tables to walk out of its own frames.
LIBRARY_FLAGS = -O2 -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt \
	-fasynchronous-unwind-tables -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free \
	-U_FORTIFY_SOURCE -flto=auto -ffunction-sections -fdata-sections

# zlib is linked in and hidden, so that the host can neither see our copy nor replace it.
# Binding is eager because the lazy resolver needs more stack than a small thread has.
LIBRARY_LINK = -shared -Wl,-soname,libheapprof.so -Wl,-z,now,-z,relro,-z,nodelete,-z,defs \
	-Wl,--exclude-libs,ALL -Wl,--gc-sections -l:libz.a

# The list is expanded late, because mk/jvm.mk takes from it.
.SECONDEXPANSION:
$(BUILD)/libheapprof.so: $$(LIBRARY_OBJECTS)
	$(call say,link,$@)
	$(CC) $(WARNINGS) $(CFLAGS) $(LIBRARY_FLAGS) $(LDFLAGS) -o $@ $(LIBRARY_OBJECTS) $(LIBRARY_LINK)

# Code that runs seldom is better small: a host may lock it all.
COLD_SOURCES := format/vitals format/memory_files $(addprefix preload/,entry/confinement entry/exec entry/lifecycle \
	host/command_line host/environment host/image host/lineage host/next host/redirect host/sandbox \
	host/settings host/tags record/file record/folder record/identity record/retention record/tally \
	track/sources)
$(COLD_SOURCES:%=$(BUILD)/library/%.o): LIBRARY_FLAGS += -Os

# The compiler calls these itself, after link-time optimisation, and must not make them call
# themselves.
$(BUILD)/library/preload/base/strings.o: LIBRARY_FLAGS += -fno-lto -ffreestanding

$(BUILD)/library/%.o: %.c | prerequisites
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CC) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -MMD -MP -c -o $@ $<

-include $(LIBRARY_OBJECTS:.o=.d)
