# Installing and packaging, and what is made from docs/reference.md for them.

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

INSTALL_SETTINGS = $(foreach name,BUILD VERSION DESTDIR PREFIX BINDIR LIBDIR INCLUDEDIR MANDIR \
	PKGCONFIGDIR BASHCOMPDIR ZSHCOMPDIR FISHCOMPDIR LDCONFIG,$(name)='$(subst ','\'',$($(name)))')

SHARE := $(BUILD)/share
REFERENCE := docs/reference.md packaging/reference/read.awk
FROM_REFERENCE = awk -f packaging/reference/read.awk -f $<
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

reference: $(BUILD)/heapprof ## bring docs/reference.md up to date with --help
	HEAPPROF_UNDER_TEST=$< node scripts/reference.mjs > $(BUILD)/reference.md
	cp $(BUILD)/reference.md docs/reference.md

test-fresh: ## follow the README in a new, minimal Debian (needs root or sudo)
	@scripts/install-packages fresh
	scripts/test-fresh $(STEPS)

$(SHARE)/man1/heapprof.1: packaging/reference/man.awk $(REFERENCE) Makefile
	@mkdir -p $(SHARE)/man1 $(SHARE)/man7
	$(FROM_REFERENCE) -v folder=$(SHARE) -v version=$(VERSION) -v date=$$(date -u -r docs/reference.md +%F) \
		docs/reference.md

$(SHARE)/completion.bash: packaging/reference/completion.bash
$(SHARE)/completion.%: packaging/reference/%.awk $(REFERENCE)
	@mkdir -p $(@D)
	$(FROM_REFERENCE) docs/reference.md > $@
	cat /dev/null $(filter %.bash,$^) >> $@
