# libheapprof-gate.so, which `heapprof spark` preloads on a cluster's nodes. It must load under an
# old glibc, so it takes none of the distribution's flags: those bring newer symbols and relocations.

all: $(BUILD)/libheapprof-gate.so

$(BUILD)/libheapprof-gate.so: gate/gate.c
	@mkdir -p $(@D)
	$(call say,compile,$<)
	$(CC) $(COMMON_FLAGS) -O2 -fPIC -U_FORTIFY_SOURCE -shared -Wl,-soname,$(@F) -Wl,-z,now -o $@ $<
