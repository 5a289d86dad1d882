# `make test` runs the unit tests and then the end-to-end tests. `make sanitize` runs both under the sanitizers.
PYTHON ?= /usr/bin/python3
PYTEST_FLAGS ?= -n 4
PYTEST = $(PYTHON) -B -m pytest -q -p no:cacheprovider --timeout 150 $(PYTEST_FLAGS)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
# Libraries that the end-to-end tests preload, to watch tputop's calls or to make them fail.
SHIMS := $(patsubst tests/%.c,$(BUILD)/%.so,$(wildcard tests/shims/*.c))

.PHONY: test test-unit test-e2e test-jax sanitize
test: test-unit
	@$(MAKE) --no-print-directory test-e2e

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	@$(LINK) -o $@ $(filter %.o,$^) $(ARCHIVE) $(OWN_LDLIBS) $(LDLIBS) -lcmocka

test-unit: $(UNIT_TESTS)
	@failed=0; for test in $^; do $$test || failed=1; done; exit $$failed

$(SHIMS): $(BUILD)/%.so: tests/%.c
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE -std=gnu11 -O1 -Wall -Wextra $(WERROR) -shared -fPIC -o $@ $<

test-e2e: all $(SHIMS)
	TPUTOP=$(abspath $(BUILD)/tputop) SHIMS=$(abspath $(BUILD)/shims) $(PYTEST) tests/e2e --ignore tests/e2e/portable

# The advice, captures and stacks, against the newest JAX on PyPI. Not a part of `make test`.
JAX_ENV ?= $(BUILD)/jax-env
$(JAX_ENV)/installed: tests/jax/requirements.txt | $(filter deps,$(MAKECMDGOALS))
	scripts/make-jax-env $(JAX_ENV)
	@touch $@

$(BUILD)/print-remedies: $(BUILD)/tests/jax/print_remedies.o $(ARCHIVE)
	@$(LINK) -o $@ $^ $(OWN_LDLIBS) $(LDLIBS)

test-jax: all $(BUILD)/print-remedies $(JAX_ENV)/installed
	TPUTOP=$(abspath $(BUILD)/tputop) PRINT_REMEDIES=$(abspath $(BUILD)/print-remedies) JAX_ENV=$(abspath $(JAX_ENV)) \
		PYTHONPATH=tests/e2e $(PYTEST) tests/jax

sanitize: | $(filter deps,$(MAKECMDGOALS))
	scripts/sanitize $(BUILD)
