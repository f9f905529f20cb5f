# Installing and packaging, and the manual that is made from the option tables.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
PKGCONFIGDIR ?= $(LIBDIR)/pkgconfig
BASHCOMPDIR ?= $(PREFIX)/share/bash-completion/completions
ZSHCOMPDIR ?= $(PREFIX)/share/zsh/site-functions
FISHCOMPDIR ?= $(PREFIX)/share/fish/vendor_completions.d
LDCONFIG ?= ldconfig

# A cross build runs this compiler's programs, and none of CC's.
CC_FOR_BUILD ?= $(if $(shell command -v cc),cc,$(CC))

INSTALL_SETTINGS = $(foreach name,BUILD VERSION DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR \
	PKGCONFIGDIR BASHCOMPDIR ZSHCOMPDIR FISHCOMPDIR LDCONFIG,$(name)='$(subst ','\'',$($(name)))')

SHARE := $(BUILD)/share
MANUAL_SOURCES := $(wildcard packaging/manual/*.c report/commands/tables/*.c)
TARBALL := $(BUILD)/heapprof-$(VERSION).tar.gz

.PHONY: install uninstall dist deb reference test-fresh

# With the rest, so that `sudo make install` leaves no file of root's in the build folder.
all: $(SHARE)/man1/heapprof.1 $(addprefix $(SHARE)/completion.,bash zsh fish)

install: all ## install into PREFIX (/usr/local), under DESTDIR if that is set
	$(INSTALL_SETTINGS) packaging/install add

uninstall: ## remove what `make install` put there
	$(INSTALL_SETTINGS) packaging/install remove

dist: ## pack the sources as build/heapprof-VERSION.tar.gz
	@mkdir -p $(BUILD)
	BUILD='$(BUILD)' scripts/list-sources > $(BUILD)/sources
	tar -czf $(TARBALL) --null -T $(BUILD)/sources --transform 's,^,heapprof-$(VERSION)/,S' \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX
	@echo "Wrote $(TARBALL)"

deb: ## install what is missing, and make a Debian package in build/
	@scripts/install-packages build deb
	rm -rf $(BUILD)/deb
	@$(MAKE) --no-print-directory -j$(JOBS) install DESTDIR=$(BUILD)/deb/debian/heapprof PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -qDEB_HOST_MULTIARCH) ZSHCOMPDIR=/usr/share/zsh/vendor-completions
	packaging/debian/build $(BUILD)/deb $(VERSION) $(BUILD)

reference: $(BUILD)/manual ## bring docs/reference.md up to date with the option tables
	$< reference < docs/reference.md > $(BUILD)/reference.md
	cp $(BUILD)/reference.md docs/reference.md

test-fresh: ## follow the README in a new, minimal Debian (needs root or sudo)
	@scripts/install-packages fresh
	scripts/test-fresh $(STEPS)

$(BUILD)/manual: $(MANUAL_SOURCES) packaging/manual/manual.h report/commands/tables/table.h Makefile | prerequisites
	@mkdir -p $(@D)
	$(call say,compile,$@)
	$(CC_FOR_BUILD) $(COMMON_FLAGS) $(CFLAGS_FOR_BUILD) -o $@ $(MANUAL_SOURCES)

$(SHARE)/man1/heapprof.1: $(BUILD)/manual docs/reference.md
	@mkdir -p $(SHARE)/man1 $(SHARE)/man7
	$< man $(SHARE) $$(date -u -r docs/reference.md +%F) < docs/reference.md

$(SHARE)/completion.bash: packaging/manual/completion.bash
$(SHARE)/completion.%: $(BUILD)/manual
	@mkdir -p $(@D)
	$< $* > $@
	cat /dev/null $(filter %.bash,$^) >> $@
