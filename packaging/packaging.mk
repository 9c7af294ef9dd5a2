# Installation, and what we ship: a source archive, a DEB, an RPM and a container image.
PREFIX ?= /usr/local
# A private prefix keeps its settings to itself.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),,$(PREFIX))/etc
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/installer-guard
UNITDIR ?= $(PREFIX)/lib/systemd/system
CATALOGDIR ?= $(PREFIX)/lib/systemd/catalog
BASHCOMPLETIONDIR ?= $(DATADIR)/bash-completion/completions
ZSHCOMPLETIONDIR ?= $(DATADIR)/zsh/site-functions
INSTALL ?= install

CONFIGDIR := $(SYSCONFDIR)/installer-guard
MANUAL := $(MANDIR)/man8/installer-guard.8
STEER_MANUAL := $(MANDIR)/man8/installer-guard-steer.8
BASH_COMPLETION := $(BASHCOMPLETIONDIR)/installer-guard
ZSH_COMPLETION := $(ZSHCOMPLETIONDIR)/_installer-guard
SANDBOX := installer-guard-.service.d
UNITS := $(patsubst unit/%,%,$(wildcard unit/*.service unit/*.timer unit/*.path unit/$(SANDBOX)/*.conf))
CONFIGS := $(notdir $(wildcard unit/config/*.conf))
DOCUMENTS := $(wildcard README.md CONTRIBUTING.md SECURITY.md docs/*.md docs/*.tsv docs/examples/* \
	docs/maintainers/*.md)
EXAMPLES := $(wildcard packaging/kubernetes/*.yaml)

# The files in unit/ are written for PREFIX=/usr.
RELOCATE := sed -e 's|/usr/bin/installer-guard|$(BINDIR)/installer-guard|' \
	-e 's|/etc/installer-guard|$(CONFIGDIR)|g'
install_output = $(INSTALL) -D -m 644 /dev/null "$(DESTDIR)$(2)" && $(1) >"$(DESTDIR)$(2)"

.PHONY: install uninstall dist deb rpm image

install: $(PROGRAM) $(STEER)
	$(INSTALL) -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(PROGRAM) $(STEER)
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(CATALOGDIR)" unit/installer-guard.catalog
	$(INSTALL) -D -m 644 -t "$(DESTDIR)$(DOCDIR)/examples" $(EXAMPLES)
	$(call install_output,$(PROGRAM) manual,$(MANUAL))
	$(INSTALL) -D -m 644 steer/installer-guard-steer.8 "$(DESTDIR)$(STEER_MANUAL)"
	$(call install_output,$(PROGRAM) completion bash,$(BASH_COMPLETION))
	$(call install_output,$(PROGRAM) completion zsh,$(ZSH_COMPLETION))
	for file in $(DOCUMENTS); do $(INSTALL) -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	for file in $(UNITS); do $(call install_output,$(RELOCATE) unit/$$file,$(UNITDIR)/$$file) || exit; done
	for file in $(CONFIGS); do [ -e "$(DESTDIR)$(CONFIGDIR)/$$file" ] || \
		{ $(call install_output,$(RELOCATE) unit/config/$$file,$(CONFIGDIR)/$$file); } || exit; done

# Settings that the administrator has edited stay.
uninstall:
	$(RM) $(patsubst %,"$(DESTDIR)%",$(BINDIR)/installer-guard $(CATALOGDIR)/installer-guard.catalog \
		$(BINDIR)/installer-guard-steer $(STEER_MANUAL) \
		$(MANUAL) $(BASH_COMPLETION) $(ZSH_COMPLETION) $(addprefix $(UNITDIR)/,$(UNITS)) \
		$(addprefix $(DOCDIR)/,$(DOCUMENTS) $(addprefix examples/,$(notdir $(EXAMPLES)))))
	for file in $(CONFIGS); do installed="$(DESTDIR)$(CONFIGDIR)/$$file"; \
		if $(RELOCATE) unit/config/$$file | cmp -s - "$$installed"; then $(RM) "$$installed"; fi; done
	for directory in $(DOCDIR) $(UNITDIR)/$(SANDBOX) $(CONFIGDIR); do [ ! -d "$(DESTDIR)$$directory" ] || \
		find "$(DESTDIR)$$directory" -type d -empty -delete; done

RELEASE := installer-guard-$(VERSION)
DIST := $(BUILD)/$(RELEASE).tar.gz
IMAGE := $(BUILD)/$(RELEASE).oci.tar
IMAGE_NAME ?= localhost/installer-guard:$(VERSION)
DIST_CONTENTS := $(wildcard .ci .clang-format .clang-tidy .flake8 .gitignore LICENSE Makefile README.md VERSION \
	CONTRIBUTING.md SECURITY.md docs include installer packaging src steer tests tools unit)
# Every date in what we ship is that of the last commit, which an unpacked archive has on its files.
SOURCE_DATE_EPOCH ?= $(shell $(if $(wildcard .git),git log -1 --format=%ct,stat -c %Y VERSION))
release_date = $(shell LC_ALL=C date --utc --date=@$(SOURCE_DATE_EPOCH) $(1))
fill_in = sed -e 's/@VERSION@/$(VERSION)/' -e 's/@DATE@/$(call release_date,$(1))/'
# A package's build starts afresh from the archive, whatever this make was told.
AFRESH := env -u MAKEFLAGS -u BUILD

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file=$(DIST) --transform='s|^|$(RELEASE)/|S' --exclude=__pycache__ --exclude-backups \
		--sort=name --mtime=@$(SOURCE_DATE_EPOCH) --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
		$(DIST_CONTENTS)

deb: dist
	$(RM) -r $(BUILD)/deb $(BUILD)/*.deb
	mkdir $(BUILD)/deb
	cp $(DIST) $(BUILD)/deb/installer-guard_$(VERSION).orig.tar.gz
	tar -xf $(DIST) -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && cp -r packaging/debian . && \
		$(call fill_in,--rfc-email) debian/changelog.in >debian/changelog && $(RM) debian/changelog.in && \
		$(AFRESH) dpkg-buildpackage --no-sign
	cp $(BUILD)/deb/installer-guard_*.deb $(BUILD)/

# On Debian, rpm knows neither the installed packages nor Fedora's macros.
RPMBUILD_FLAGS ?= $(if $(wildcard /etc/debian_version),--nodeps --load=packaging/rpm/debian.macros)

rpm: dist
	$(RM) -r $(BUILD)/rpm $(BUILD)/*.rpm
	mkdir $(BUILD)/rpm
	$(call fill_in,'+%a %b %d %Y') packaging/rpm/installer-guard.spec.in >$(BUILD)/rpm/installer-guard.spec
	$(AFRESH) rpmbuild -ba $(RPMBUILD_FLAGS) --define='_topdir $(abspath $(BUILD))/rpm' \
		--define='_sourcedir $(abspath $(BUILD))' $(BUILD)/rpm/installer-guard.spec
	cp $(BUILD)/rpm/RPMS/*/$(RELEASE)-*.rpm $(BUILD)/rpm/SRPMS/*.rpm $(BUILD)/

image: $(PROGRAM)
	SOURCE_DATE_EPOCH=$(SOURCE_DATE_EPOCH) packaging/image/archive.sh $(PROGRAM) $(IMAGE_NAME) $(IMAGE)
