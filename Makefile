# `make` builds build/libheapprof.so and build/heapprof, and installs nothing.
# `make help` lists the other targets, which live in mk/.

VERSION := 1.1.0
BUILD ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

# CI sets WERROR=-Werror. Users' compilers may warn of things that ours does not.
WARNINGS := -Wall -Wextra $(WERROR)
COMMON_FLAGS = -std=gnu11 -D_GNU_SOURCE -DHEAPPROF_VERSION='"$(VERSION)"' -I. -I$(BUILD)/generated \
	$(WARNINGS)

# A recipe names its step with $(call say,VERB,FILE). V=1 shows the commands instead.
ifneq ($(V),1)
.SILENT:
ifeq ($(findstring s,$(firstword -$(MAKEFLAGS))),)
say = printf '  %-8s%s\n' $1 $2
endif
endif

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.PHONY: all clean help

all: $(BUILD)/libheapprof.so $(BUILD)/heapprof ## build the library and the command

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.* ## /\1\t/p' Makefile mk/*.mk | expand -t 16

include mk/library.mk mk/command.mk
include $(filter-out mk/library.mk mk/command.mk,$(sort $(wildcard mk/*.mk)))
