# The examples, and the first thing to try.

DEMO := $(BUILD)/demo
EXAMPLES := $(basename $(wildcard examples/*.c examples/*.cpp))

# Those that need MPI are built only where it is installed.
ifeq ($(shell command -v $(or $(MPICC),mpicc)),)
EXAMPLES := $(filter-out examples/mpi_%,$(EXAMPLES))
endif

.PHONY: demo examples

# The build is a make of its own, because make looks for the libraries when it starts.
demo: ## install what is missing, build, and profile examples/hog.c
	@scripts/install-packages build
	@$(MAKE) --no-print-directory -j$(JOBS) all $(BUILD)/examples/hog
	@scripts/demo $(BUILD)/heapprof $(BUILD)/examples/hog $(DEMO)

examples: $(addprefix $(BUILD)/,$(EXAMPLES)) ## build examples/ into build/examples/

test-build: examples

$(BUILD)/examples/%: examples/%.c include/heapprof.h
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CC) $(WARNINGS) -O2 -g -pthread -Iinclude -o $@ $<

$(BUILD)/examples/%: examples/%.cpp include/heapprof.h
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CXX) -std=gnu++17 $(WARNINGS) -O2 -g -pthread -Iinclude -o $@ $<
