# The library's JVM part needs jni.h and jvmti.h of JDK 11 or later, and links with nothing.
# The headers are the same on every Linux architecture, and the result runs in any JDK from 8 on.
# JDK=FOLDER chooses where they come from, and JDK=none leaves the part out.

JDK ?= $(JAVA_HOME) $(patsubst %/bin/javac,%,$(realpath $(shell command -v javac))) \
	$(wildcard /usr/lib/jvm/* /usr/lib64/jvm/*)
JDK_HEADERS := $(patsubst %/jvmti.h,%,$(firstword \
	$(shell grep -ls SampledObjectAlloc /dev/null $(JDK:%=%/include/jvmti.h))))

JVM := preload/runtime/jvm

ifneq ($(JDK_HEADERS),)
LIBRARY_SOURCES := $(filter-out $(JVM)/left_out.c,$(LIBRARY_SOURCES))
JDK_FLAGS := -isystem $(JDK_HEADERS) -isystem $(JDK_HEADERS)/linux
LIBRARY_FLAGS += $(JDK_FLAGS)
LINT_FLAGS += $(JDK_FLAGS)
else
LIBRARY_SOURCES := $(filter-out $(JVM)/%,$(LIBRARY_SOURCES)) $(JVM)/hook.c $(JVM)/left_out.c

.PHONY: jvm-left-out
$(BUILD)/libheapprof.so: | jvm-left-out
jvm-left-out:
	@echo "Java support is left out: no headers of JDK 11 or later were found." \
		"Install one (default-jdk-headless on Debian), or pass JDK=FOLDER." >&2
endif
