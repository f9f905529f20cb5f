# The heapprof command: report/ and format/.

# report/attach/ decodes and writes x86-64 code. Elsewhere one file stands in for it, and refuses.

ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
ATTACH_SOURCES := $(filter-out %/left_out.c,$(wildcard report/attach/*.c))
ATTACH_LIBS := -lZydis -lunwind-ptrace -lunwind-generic
else
ATTACH_SOURCES := report/attach/left_out.c report/attach/allocators.c
endif

COMMAND_PACKAGES := libdw libelf zlib jansson libprotobuf-c libcurl libmicrohttpd ncursesw
COMMAND_SOURCES := $(filter-out report/attach/%,\
	$(wildcard format/*.c report/*/*.c report/*/*/*.c report/*/*/*/*.c)) \
	$(ATTACH_SOURCES)
COMMAND_OBJECTS = $(COMMAND_SOURCES:%.c=$(BUILD)/command/%.o)
COMMAND_FLAGS := $(shell $(PKG_CONFIG) --cflags $(COMMAND_PACKAGES) 2>/dev/null)
COMMAND_LIBS := $(shell $(PKG_CONFIG) --libs $(COMMAND_PACKAGES) 2>/dev/null) \
	$(ATTACH_LIBS) -liberty -lm -pthread

$(BUILD)/heapprof: $(COMMAND_OBJECTS)
	$(call say,link,$@)
	$(CC) $(CFLAGS) $(SANITIZE) -Wl,-z,relro,-z,now $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(COMMAND_LIBS)

$(BUILD)/command/%.o: %.c | prerequisites
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CC) $(COMMON_FLAGS) $(COMMAND_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP -c -o $@ $<

$(BUILD)/libheapprof-gate.so: | prerequisites

.PHONY: prerequisites
prerequisites:
	@CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' scripts/check-prerequisites

-include $(COMMAND_OBJECTS:.o=.d)
