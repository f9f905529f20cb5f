# Tests and linters. Each of the targets for people installs what it needs first.

JOBS ?= $(shell nproc)
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/*_test.c))

.PHONY: test test-all test-build sanitized unit-tests lint linters

test: ## install what the tests need, then run them
	@scripts/install-packages build test
	@$(MAKE) --no-print-directory -j$(JOBS) test-build
	@node tests/run.mjs

test-all: ## the same, with the slow suites and the runtimes' version matrices
	@scripts/install-packages build test slow
	@$(MAKE) --no-print-directory -j$(JOBS) test-build
	@node tests/run.mjs --all

lint: ## run the formatter's check, the linters and the type checker
	@scripts/install-packages build lint
	@$(MAKE) --no-print-directory -j$(JOBS) linters

# A make of its own, because the flags can be looked up only once the packages are there.
linters: all node_modules/.package-lock.json
	@scripts/check-folders
	@scripts/lint $(COMMON_FLAGS) $(COMMAND_FLAGS) $(LINT_FLAGS)

test-build: all sanitized node_modules/.package-lock.json

sanitized:
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/sanitized SANITIZE='$(SANITIZERS)' CFLAGS='-O1 -g1' \
		$(BUILD)/sanitized/heapprof unit-tests

unit-tests: $(UNIT_TESTS)

$(BUILD)/libreport.a: $(filter-out %/main.o,$(COMMAND_OBJECTS))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/unit/%: tests/unit/%.c $(BUILD)/libreport.a
	@mkdir -p $(@D)
	$(CC) $(COMMON_FLAGS) $(COMMAND_FLAGS) $(CFLAGS) $(SANITIZE) -MMD -MP -o $@ $< \
		$(BUILD)/libreport.a -Wl,--as-needed $(COMMAND_LIBS) -lcmocka

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund

-include $(UNIT_TESTS:=.d)
