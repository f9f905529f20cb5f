# libFuzzer targets: each tests/fuzz/NAME.c becomes build/fuzz/NAME, and starts from the files in
# tests/fuzz/seeds/NAME. What it finds on the way is kept in build/fuzz/corpus/NAME.

FUZZ ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CC ?= clang
FUZZ_SECONDS ?= 10

.PHONY: fuzz fuzzers

fuzz: ## fuzz each parser for FUZZ_SECONDS; FUZZ='folded v8' picks some
	@scripts/install-packages build slow/fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) fuzzers
	@scripts/fuzz $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ)

fuzzers:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC='$(FUZZ_CC)' CFLAGS='-O1 -g' FUZZING=1 \
		SANITIZE='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(FUZZ:%=$(BUILD)/fuzz/%)

ifdef FUZZING
$(FUZZ:%=$(BUILD)/%): $(BUILD)/%: $(BUILD)/command/tests/fuzz/%.o $(BUILD)/libreport.a
	$(CC) $(CFLAGS) $(SANITIZE) -fsanitize=fuzzer -o $@ $^ -Wl,--as-needed $(COMMAND_LIBS)

$(BUILD)/settings: $(BUILD)/command/preload/host/settings.o $(BUILD)/command/preload/base/sys.o
# This one damages the heaps of a real program, which must not be built with a sanitizer.
$(BUILD)/heap: | $(BUILD)/heap-sample
$(BUILD)/heap-sample: tests/programs/holders/hideouts.c
	$(CC) $(COMMON_FLAGS) -O1 -g -pthread -o $@ $<
$(BUILD)/cfi: $(BUILD)/command/preload/stack/cfi.o $(BUILD)/command/preload/stack/cfi_entry.o

-include $(FUZZ:%=$(BUILD)/command/tests/fuzz/%.d)
endif
