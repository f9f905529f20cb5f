# The MPI example, and the test with real Spark.

MPICC ?= mpicc
LINT_FLAGS += $(patsubst -I%,-isystem %,$(shell $(MPICC) --showme:compile 2>/dev/null))

.PHONY: test-spark

test-build: $(BUILD)/examples/mpi_solver

$(BUILD)/examples/mpi_solver: examples/mpi_solver.c
	@mkdir -p $(@D)
	$(MPICC) $(WARNINGS) -O2 -g -o $@ $<

test-spark: ## run a real Spark job under the profiler (installs pyspark with micromamba)
	@scripts/install-packages build slow/spark
	@$(MAKE) --no-print-directory all
	@node tests/run.mjs --all slow/spark
