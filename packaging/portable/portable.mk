# `make portable` links every library but glibc into one file, and `make test-portable` tests that file and the wheel.
PORTABLE := $(BUILD)/portable
# Name another folder to share the libraries between checkouts, or to keep them through `make clean`.
PORTABLE_LIBRARIES ?= $(PORTABLE)/libraries
STATIC_ROOT = $(PORTABLE_LIBRARIES)/root/usr
TRIPLET = $(shell gcc -dumpmachine)

.PHONY: portable test-portable
$(PORTABLE_LIBRARIES)/notices.txt: | $(filter deps,$(MAKECMDGOALS))
	packaging/portable/fetch $(@D)

$(PORTABLE_LIBRARIES)/%.built: $(PORTABLE_LIBRARIES)/notices.txt
	+@packaging/portable/build-library $(@D) $*
	@touch $@

portable: $(PORTABLE_LIBRARIES)/curl.built $(PORTABLE_LIBRARIES)/libmicrohttpd.built
	@$(MAKE) --no-print-directory BUILD=$(PORTABLE) PORTABLE_LIBRARIES=$(PORTABLE_LIBRARIES) STATIC=yes $(PORTABLE)/tputop

# Debian 12 lacks uv, so it comes from PyPI.
$(BUILD)/uv/installed: | $(filter deps,$(MAKECMDGOALS))
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet uv
	@touch $@

# The tests of installing are of the ordinary build.
PORTABLE_STAGE ?= packaged or libraries
test-portable: TESTED = $(PORTABLE)/tputop
test-portable: wheel $(SHIMS) $(BUILD)/uv/installed
	PATH="$$PATH:$(abspath $(BUILD)/uv/bin)" PORTABLE_LIBRARIES=$(abspath $(PORTABLE_LIBRARIES)) \
		$(PYTEST) $(STAGED) --ignore tests/e2e/test_install.py -m '$(PORTABLE_STAGE)'

ifdef STATIC
LIBRARY_CFLAGS = $(addprefix -isystem $(STATIC_ROOT)/include,/ /json-c /$(TRIPLET)) -DNCURSES_WIDECHAR=1
LIBRARY_LIBS = -L$(STATIC_ROOT)/lib/$(TRIPLET) \
	$(addprefix -l,ncursesw tinfo curl nghttp2 ssl crypto json-c zstd z protobuf-c microhttpd pcre2-8)
PROTOC_C = LD_LIBRARY_PATH=$(STATIC_ROOT)/lib/$(TRIPLET) PATH="$(STATIC_ROOT)/bin:$$PATH" protoc-c
OWN_CFLAGS += -ffunction-sections -fdata-sections
LINK += -s -Wl,--gc-sections,--wrap=OPENSSL_init_ssl,-z,now

$(BUILD)/tputop: $(BUILD)/generated/terminals.o $(patsubst %.c,$(BUILD)/%.o,$(wildcard packaging/portable/*.c)) \
	| $(PORTABLE_LIBRARIES)/curl.built $(PORTABLE_LIBRARIES)/libmicrohttpd.built
$(BUILD)/generated/notices.c: $(PORTABLE_LIBRARIES)/notices.txt
$(BUILD)/generated/terminals.c: packaging/portable/embed-terminals | $(WIRE).h
	$< >$@
endif
