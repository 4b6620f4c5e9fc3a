# docs/install.md describes each target.

VERSION ?= $(patsubst v%,%,$(or \
	$(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null), \
	$(shell TZ=UTC git log -1 --format=0.0.0+%cd.g%h --date=format-local:%Y%m%d%H%M 2>/dev/null), \
	0.0.0))
FUZZTIME ?= 30s
TOOLS := $(abspath $(or $(SWARPH_JAIL_TOOLS),.tools))
LINTER := $(TOOLS)/golangci-lint-v2.12.2/golangci-lint

export CGO_ENABLED := 0
export SWARPH_JAIL_TOOLS := $(TOOLS)
export RAPID_SEED ?= 1

BUILD = go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)'

.PHONY: build tools test bench fuzz lint clean FORCE
.DELETE_ON_ERROR:

build:
	$(BUILD) -o bin/swarph-jail ./cmd/swarph-jail

bin/%/swarph-jail: FORCE
	GOARCH=$* $(BUILD) -o $@ ./cmd/swarph-jail

test: tools
	go test -count=1 -timeout 45m ./...

bench: tools
	go test -p 1 -timeout 45m -run '^$$' -bench . ./integration/...

# go test fuzzes one target of one package at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		listed=$$(go test -list '^Fuzz' $$package); \
		for target in $$(echo "$$listed" | grep '^Fuzz'); do \
			echo $$package $$target; \
			go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done

lint: $(LINTER)
	go vet -tags vm ./...
	$(LINTER) run --build-tags vm --timeout 20m ./...

$(LINTER):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(subst golangci-lint-,,$(notdir $(@D)))

ifeq ($(shell command -v npm),)
tools:
	@echo 'npm is not installed, so the tests that run claude, codex, gemini or grok will skip' >&2
else
tools: $(TOOLS)/npm/installed.json
endif

# HOME is a scratch one because grok's install script writes to ~/.grok.
$(TOOLS)/npm/installed.json: integration/package.json
	mkdir -p $(@D)/home
	cp $< $(@D)/package.json
	cmp -s $< $@ || HOME=$(@D)/home npm install --prefix $(@D) --no-package-lock --no-audit --no-fund \
		--userconfig "$$(npm config get userconfig)"
	rm -rf $(@D)/home
	cp $< $@

clean:
	rm -rf bin dist
