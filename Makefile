VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

LIBRARIES := ncursesw libcurl json-c libzstd zlib libprotobuf-c libmicrohttpd libpcre2-8
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef
# These ask pkg-config only when they are used, so that `make deps run` works before it is installed.
LIBRARY_CFLAGS = $(filter-out -D_XOPEN_SOURCE%,$(shell pkg-config --cflags $(LIBRARIES)))
LIBRARY_LIBS = $(shell pkg-config --libs $(LIBRARIES))
PROTOC_C = protoc-c
OWN_CPPFLAGS = -D_GNU_SOURCE -DTPUTOP_VERSION='"$(VERSION)"' -Iinclude -isystem $(BUILD)/generated $(LIBRARY_CFLAGS)
OWN_CFLAGS = -std=gnu11 -pthread -fno-math-errno $(WARNINGS) $(WERROR)
OWN_LDLIBS = $(LIBRARY_LIBS) -lcsv -lm
COMPILE = $(CC) $(OWN_CPPFLAGS) $(CPPFLAGS) $(OWN_CFLAGS) $(CFLAGS)
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) -Wl,--as-needed

SOURCES := $(filter-out src/cli/main.c,$(sort $(shell find src -name '*.c')))
THEMES := $(sort $(wildcard themes/*.theme))
FORMATS := $(sort $(wildcard formats/*.json))
WIRE := $(BUILD)/generated/telemetry.pb-c
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(WIRE).o $(addprefix $(BUILD)/generated/,themes.o formats.o notices.o remote_start.o)
# All but main, for the tests, the fuzzers and the tools.
ARCHIVE := $(BUILD)/libtputop.a

.PHONY: all deps run clean
all: $(BUILD)/tputop

$(BUILD)/tputop: $(BUILD)/src/cli/main.o $(ARCHIVE)
	$(LINK) -o $@ $^ $(OWN_LDLIBS) $(LDLIBS)

$(ARCHIVE): $(OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/%.o: %.c | $(WIRE).h
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/generated/%.o: $(BUILD)/generated/%.c
	@$(COMPILE) -w -c -o $@ $<

$(WIRE).c $(WIRE).h &: src/source/tpu/telemetry.proto | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	$(PROTOC_C) -I$(<D) --c_out=$(@D) $<

$(patsubst %.c,$(BUILD)/%.o,$(wildcard src/source/tpu/wire*.c)): $(WIRE).h

$(BUILD)/generated/themes.c: scripts/embed-themes $(THEMES) | $(WIRE).h
	scripts/embed-themes $(THEMES) >$@

$(BUILD)/generated/formats.c: scripts/embed-formats $(FORMATS) | $(WIRE).h
	scripts/embed-formats $(FORMATS) >$@

$(BUILD)/generated/notices.c: scripts/embed-text LICENSE | $(WIRE).h
	scripts/embed-text LICENSE_NOTICES $(filter-out scripts/%,$^) >$@

$(BUILD)/generated/remote_start.c: scripts/embed-text src/source/remote/start.sh | $(WIRE).h
	scripts/embed-text REMOTE_START_SCRIPT $(filter-out scripts/%,$^) >$@

# `make deps test` and its kin install the tools of those goals too.
deps:
	scripts/install-deps $(filter-out deps,$(MAKECMDGOALS))

run: $(BUILD)/tputop
	@if $< --once --mxu-interval off >/dev/null 2>&1; then $<; else $< --demo; fi

clean:
	rm -rf $(BUILD)

.DELETE_ON_ERROR:
-include tests/tests.mk tests/fuzz/fuzz.mk bench/bench.mk packaging/packaging.mk packaging/portable/portable.mk scripts/lint.mk
-include $(shell find $(addprefix $(BUILD)/,src tests packaging) -name '*.d' 2>/dev/null)
