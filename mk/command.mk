# The heapprof command: report/ and format/.

COMMAND_PACKAGES := libdw libelf zlib jansson libprotobuf-c libcurl libmicrohttpd ncursesw
COMMAND_SOURCES := $(wildcard format/*.c report/*/*.c report/*/*/*.c)
COMMAND_OBJECTS = $(COMMAND_SOURCES:%.c=$(BUILD)/command/%.o)
COMMAND_FLAGS := $(shell $(PKG_CONFIG) --cflags $(COMMAND_PACKAGES) 2>/dev/null)
COMMAND_LIBS := $(shell $(PKG_CONFIG) --libs $(COMMAND_PACKAGES) 2>/dev/null) -liberty -lm -pthread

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
