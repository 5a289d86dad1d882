# The tests, in stages. tests/conftest.py says which end-to-end tests belong to each.
PYTHON ?= /usr/bin/python3
# Most end-to-end tests wait far longer than they compute, so there are more workers than cores.
WORKERS ?= 12
PYTEST = TPUTOP=$(abspath $(TESTED)) SHIMS=$(abspath $(BUILD)/shims) PYTHONPATH=tests/e2e \
	$(PYTHON) -B -m pytest -q -p no:cacheprovider --strict-markers --timeout 150 -n $(WORKERS) $(PYTEST_FLAGS)
TESTED = $(BUILD)/tputop
# These two folders cannot even be collected without their environments, and each has a goal of its own.
STAGED = tests --ignore tests/jax --ignore tests/frameworks
# The marker expression that `make test-e2e` selects.
STAGE ?= plain
# A goal that is typed without -j still builds on every core.
MAKE_IN_PARALLEL = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
# Libraries that the end-to-end tests preload, to watch tputop's calls or to make them fail.
SHIMS := $(patsubst tests/%.c,$(BUILD)/%.so,$(wildcard tests/shims/*.c))

.PHONY: check test test-all test-programs test-unit test-e2e test-outside test-jax sanitize
check: STAGE = quick
check: WORKERS = $(shell nproc)
check test: | $(filter deps,$(MAKECMDGOALS))
	+@$(MAKE_IN_PARALLEL) test-programs
	@$(MAKE) --no-print-directory test-unit
	@$(MAKE) --no-print-directory test-e2e STAGE='$(STAGE)' WORKERS=$(WORKERS)

# Before a release: every test that can run on each build does.
test-all: test
	@$(MAKE) --no-print-directory test-outside test-jax test-frameworks
	@$(MAKE) --no-print-directory test-portable PORTABLE_STAGE='plain or outside or packaged'
	@$(MAKE) --no-print-directory sanitize THREAD_STAGE='plain or outside' ADDRESS_STAGE='plain or outside'

test-programs: all $(UNIT_TESTS) $(SHIMS)

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	@$(LINK) -o $@ $(filter %.o,$^) $(ARCHIVE) $(OWN_LDLIBS) $(LDLIBS) -lcmocka

test-unit: $(UNIT_TESTS)
	@failed=0; for test in $^; do $$test || failed=1; done; exit $$failed

$(SHIMS): $(BUILD)/%.so: tests/%.c
	@mkdir -p $(@D)
	@$(CC) -D_GNU_SOURCE -std=gnu11 -O1 -Wall -Wextra $(WERROR) -shared -fPIC -o $@ $<

test-e2e: all $(SHIMS)
	$(PYTEST) $(STAGED) -m '$(STAGE)'

# The real gcloud and kubectl, which only ever talk to mocks. Without micromamba their tests are skipped.
export CLOUD_ENV ?= $(abspath $(BUILD))/cloud-env
$(CLOUD_ENV)/installed:
	rm -rf $(@D)
	micromamba create -y -q -p $(@D) --override-channels -c conda-forge google-cloud-sdk=588 kubernetes-client=1.34
	@touch $@

.PHONY: cloud-env
cloud-env: $(if $(shell command -v micromamba),$(CLOUD_ENV)/installed)

test-outside: all $(SHIMS) cloud-env
	$(PYTEST) $(STAGED) -m outside

# The advice, captures and stacks, against the newest JAX on PyPI. Not a part of `make test`.
JAX_ENV ?= $(BUILD)/jax-env
$(JAX_ENV)/installed: tests/jax/requirements.txt | $(filter deps,$(MAKECMDGOALS))
	scripts/make-jax-env $(JAX_ENV)
	@touch $@

$(BUILD)/print-remedies: $(BUILD)/tests/jax/print_remedies.o $(ARCHIVE)
	@$(LINK) -o $@ $^ $(OWN_LDLIBS) $(LDLIBS)

test-jax: WORKERS = 4
test-jax: all $(BUILD)/print-remedies $(JAX_ENV)/installed
	PRINT_REMEDIES=$(abspath $(BUILD)/print-remedies) JAX_ENV=$(abspath $(JAX_ENV)) $(PYTEST) tests/jax

# Real frameworks on the CPU, beside tputop. Each word of FRAMEWORKS is an environment in tests/frameworks/requirements.
FRAMEWORKS ?= jax torch maxtext
FRAMEWORK_ENVS ?= $(BUILD)/framework-envs
FRAMEWORKS_INSTALLED = $(FRAMEWORKS:%=$(FRAMEWORK_ENVS)/%/installed)
FRAMEWORK_PYTEST = FRAMEWORKS='$(FRAMEWORKS)' FRAMEWORK_ENVS=$(abspath $(FRAMEWORK_ENVS)) \
	$(PYTEST) --timeout 400 tests/frameworks
# PyPI's PyTorch brings gigabytes of CUDA with it, and conda-forge has one for the CPU alone.
$(FRAMEWORK_ENVS)/torch/installed: FROM_CONDA = pytorch-cpu=2.13.0
$(FRAMEWORK_ENVS)/%/installed: tests/frameworks/requirements/%.txt | $(BUILD)/uv/installed
	rm -rf $(@D)
	micromamba create -y -q -p $(abspath $(@D)) --override-channels -c conda-forge python=3.12 $(FROM_CONDA)
	$(BUILD)/uv/bin/uv pip install --quiet --python $(@D)/bin/python --compile-bytecode --no-deps -r $<
	@touch $@

.PHONY: framework-envs test-frameworks renew-framework-logs
framework-envs: $(FRAMEWORKS_INSTALLED)

test-frameworks renew-framework-logs: WORKERS = 4
test-frameworks: all framework-envs
	$(FRAMEWORK_PYTEST)

renew-framework-logs: all framework-envs
	$(FRAMEWORK_PYTEST) -o python_functions=renew_fixture

# The sanitizers have a build each: `address`, with UBSan, and `thread`.
ADDRESS_STAGE ?= plain
THREAD_STAGE ?= threads
.PHONY: build-address build-thread sanitize-address sanitize-thread
sanitize: sanitize-address
	@$(MAKE) --no-print-directory sanitize-thread

build-address: | $(filter deps,$(MAKECMDGOALS))
	+@scripts/sanitize address $(MAKE_IN_PARALLEL) BUILD=$(BUILD)/address test-programs

build-thread: | $(filter deps,$(MAKECMDGOALS))
	+@scripts/sanitize thread $(MAKE_IN_PARALLEL) BUILD=$(BUILD)/thread all $(SHIMS:$(BUILD)/%=$(BUILD)/thread/%)

sanitize-address: build-address
	+@scripts/sanitize address $(MAKE) BUILD=$(BUILD)/address test STAGE='($(ADDRESS_STAGE)) and not unsanitized'

# The unit tests have one thread.
sanitize-thread: build-thread
	+@scripts/sanitize thread $(MAKE) BUILD=$(BUILD)/thread test-e2e STAGE='($(THREAD_STAGE)) and not unsanitized'
