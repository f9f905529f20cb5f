# The library's insides, built in other ways for the tests. Each replaces preload/base/sys.c or the
# entry points with a file from tests/programs/.

CORE_SOURCES := $(filter-out preload/base/sys.c,$(wildcard format/*.c preload/base/*.c preload/host/*.c \
	preload/stack/*.c preload/record/*.c preload/track/*.c))
CORE_HEADERS := $(wildcard format/*.h preload/*/*.h)
CORE_OBJECTS = $(CORE_SOURCES:%.c=$(BUILD)/library/%.o)
ENTRY_OBJECTS = $(filter $(BUILD)/library/preload/entry/%,$(LIBRARY_OBJECTS))

test-build: $(BUILD)/tests/libfailing.so $(BUILD)/tests/racing $(BUILD)/tests/libagainst.so

$(BUILD)/tests/libfailing.so: tests/programs/failing_sys.c $(CORE_OBJECTS) $(ENTRY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -o $@ $^ $(LIBRARY_LINK)

$(BUILD)/tests/libagainst.so: tests/programs/against_libunwind.c $(CORE_OBJECTS) \
		$(BUILD)/library/preload/base/sys.o
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -o $@ $^ $(LIBRARY_LINK) -lunwind

$(BUILD)/tests/racing: tests/programs/racing.c $(CORE_SOURCES) $(CORE_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) -O1 -g -fsanitize=thread -pthread -o $@ $< \
		$(filter-out preload/base/strings.c,$(CORE_SOURCES)) -lz
