# Each target first installs what it needs. ARGS goes to the program that it ends in: `make bench ARGS=coremark`.

# rustup may have been installed a moment ago, by the set-up.
export PATH := $(or $(CARGO_HOME),$(HOME)/.cargo)/bin:$(PATH)

PREFIX ?= $(HOME)/.local
BUILT = $(or $(CARGO_TARGET_DIR),target)/release

.PHONY: run install test bench verify lint

# Builds the gravity firmware, runs it, and checks the potential energy.
run:
	@scripts/setup.sh run
	cargo run --release -- nbody $(ARGS)

# The command, the C library and the SystemVerilog module.
install:
	@scripts/setup.sh run
	cargo build --release --locked -p tickrv -p tickrv-c
	scripts/install.sh "$(PREFIX)" "$(BUILT)/tickrv" "$(BUILT)/libtickrv_c.so"

test:
	@scripts/setup.sh test
	cargo test --workspace --no-fail-fast $(ARGS)

# The same tests on the release build, and then with their long campaigns.
verify:
	@scripts/setup.sh test
	cargo test --workspace --release --no-fail-fast $(ARGS)
	TICKRV_THOROUGH=1 cargo test --workspace --no-fail-fast $(ARGS)

bench:
	@scripts/setup.sh test
	cargo bench --bench compare -- $(ARGS)

lint:
	@scripts/setup.sh lint
	scripts/lint.sh
