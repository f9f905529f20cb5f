# Speed, memory and accuracy beside other profilers. Run it on a quiet machine.

.PHONY: bench

bench: ## measure heapprof beside its peers; SUITES='churn node' picks some
	@scripts/install-packages build test bench
	@$(MAKE) --no-print-directory -j$(JOBS) all node_modules/.package-lock.json $(BUILD)/bench/unwinders \
		$(BUILD)/bench/timed_lock.so
	@node bench/run.mjs $(SUITES)

$(BUILD)/bench/unwinders: bench/programs/unwinders.c $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -pthread -o $@ $< \
		$(filter $(BUILD)/library/preload/stack/% $(BUILD)/library/preload/base/% %/errand.o %/image.o %/redirect.o %/thread.o,$^) -lunwind

$(BUILD)/bench/timed_lock.so: bench/programs/timed_recorder.c $$(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(CFLAGS) $(LIBRARY_FLAGS) -o $@ \
		$(filter-out %/record/journal.o %/record/recorder.o,$^) $(LIBRARY_LINK)
