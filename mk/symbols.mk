# `heapprof run` looks for the library beside itself, and so does its sanitized build.

test-build: $(BUILD)/sanitized/libheapprof.so

$(BUILD)/sanitized/libheapprof.so: | $(BUILD)/libheapprof.so
	@mkdir -p $(@D)
	ln -sf ../libheapprof.so $@
