# `make lint` checks format, lint and types. `make format` mends the format.
C_FILES := $(sort $(shell find src tests packaging -name '*.c'))
C_HEADERS := $(sort $(shell find include src tests -name '*.h'))
PYTHON_SOURCES := scripts/screenshot scripts/check-layers $(wildcard bench/*.py packaging/*.py python/*/*.py)
PYTHON_FILES := $(PYTHON_SOURCES) $(wildcard tests/*.py tests/*/*.py tests/e2e/*/*.py)
SHELL_FILES := .ci/run scripts/embed-themes scripts/embed-formats scripts/install-deps scripts/sanitize packaging/make-deb \
	scripts/embed-text src/source/remote/start.sh scripts/make-jax-env $(addprefix packaging/portable/,fetch build-library embed-terminals)
TIDY_GOALS := $(C_FILES:%=tidy/%)

.PHONY: lint lint-sources lint-tools lint-layers lint-format lint-types lint-python lint-shell format $(TIDY_GOALS)
lint: lint-sources lint-shell
# These build nothing, so they can run beside a build.
lint-sources: lint-layers lint-format lint-types lint-python $(TIDY_GOALS)
# For `make deps lint-tools`, which only installs them.
lint-tools:

lint-format lint-types lint-python lint-shell: | $(WIRE).h
lint-format:
	@clang-format --dry-run --Werror $(C_FILES) $(C_HEADERS)

lint-layers:
	@$(PYTHON) scripts/check-layers $(filter src/% include/%,$(C_FILES) $(C_HEADERS))

lint-types:
	@$(COMPILE) -Werror -fsyntax-only $(filter-out tests/%,$(C_FILES))

$(TIDY_GOALS): tidy/%: | $(WIRE).h
	@clang-tidy --quiet $* -- $(OWN_CPPFLAGS) -std=gnu11 2>/dev/null

lint-python:
	$(PYTHON) -m black --check --quiet -l 120 $(PYTHON_FILES)
	$(PYTHON) -m flake8 --max-line-length 120 --extend-ignore E203 $(PYTHON_FILES)
	$(PYTHON) -m mypy --strict --scripts-are-modules --ignore-missing-imports --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)

lint-shell: $(BUILD)/share/tputop.bash
	shellcheck $(SHELL_FILES) $<

format:
	@clang-format -i $(C_FILES) $(C_HEADERS)
	@$(PYTHON) -m black --quiet -l 120 $(PYTHON_FILES)
