# `make fuzz` runs each target for FUZZ_SECONDS. What it finds lands in $(BUILD)/fuzz/found; once mended, move it to
# tests/fuzz/inputs, which `make test` replays.
FUZZ_SECONDS ?= 180
FUZZ_TARGETS ?= $(notdir $(wildcard tests/fuzz/inputs/*))
FUZZ_GOALS := $(FUZZ_TARGETS:%=fuzz/%)

.PHONY: fuzz fuzzer $(FUZZ_GOALS)
fuzz: $(FUZZ_GOALS)

fuzzer: | $(filter deps,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang WARNINGS= $(BUILD)/fuzz/entry \
		CFLAGS="-O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"

$(BUILD)/entry: $(BUILD)/tests/fuzz/entry.o $(BUILD)/tests/fuzz/targets.o $(ARCHIVE)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(OWN_LDLIBS) $(LDLIBS)

$(FUZZ_GOALS): fuzz/%: fuzzer
	@mkdir -p $(BUILD)/fuzz/corpus/$* $(BUILD)/fuzz/found
	FUZZ_TARGET=$* $(BUILD)/fuzz/entry -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=8192 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(BUILD)/fuzz/found/$*- $(BUILD)/fuzz/corpus/$* tests/fuzz/inputs/$*

$(BUILD)/tests/unit/test_fuzz_inputs: $(BUILD)/tests/fuzz/targets.o
