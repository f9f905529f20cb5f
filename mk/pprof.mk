# The pprof messages, which protobuf-c's plugin for protoc generates outside the source tree.

PROTOC ?= protoc
PPROF_GENERATED := $(BUILD)/generated/pprof.pb-c
COMMAND_OBJECTS += $(BUILD)/command/pprof.pb-c.o

$(BUILD)/heapprof: $(BUILD)/command/pprof.pb-c.o

# A pattern rule, so that make knows that one run writes both files.
$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: report/input/%.proto | prerequisites
	@mkdir -p $(@D)
	$(PROTOC) --proto_path=$(<D) --c_out=$(@D) $<

$(BUILD)/command/pprof.pb-c.o: $(PPROF_GENERATED).c
	@mkdir -p $(@D)
	$(CC) $(COMMAND_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SANITIZE) -c -o $@ $<

$(patsubst %.c,$(BUILD)/command/%.o,$(wildcard report/*/*pprof*.c report/*/*/*pprof*.c)): \
	$(PPROF_GENERATED).h
