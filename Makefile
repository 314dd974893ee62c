# A thin front over CMake.
#
#   make                       build into $(BUILD)
#   make install PREFIX=dir    install a tree that can be moved
#   make deb                   make a Debian package in $(BUILD)
#   make demo                  run an example and a short benchmark
#   make test                  run the tests; ARGS goes to ctest, as in ARGS='-R cli/'
#   make test-systems          run the slow tests of whole systems; ARGS picks some, as in ARGS=deb
#   make bench                 measure beside the installed peers; ARGS goes to bench/run
#   make lint                  check layout and soundness
#   make fuzz                  run each fuzzer for FUZZ_SECONDS
#   make soak                  run the protocol simulator for long
#   make clean

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
FUZZ_SECONDS ?= 60
CMAKE_FLAGS ?=

export PREFIX
MAKEFLAGS += --no-print-directory

# Configuring every time finds packages that have been installed since the last.
configure = cmake -S . -B "$(1)" --log-level=NOTICE $(2) $(CMAKE_FLAGS)
compile = $(call configure,$(1),$(2)) && MAKEFLAGS=-s cmake --build "$(1)" -j $(JOBS)
fuzz_flags = -DCMAKE_C_COMPILER=clang -DSINEW_TESTS=ON -DSINEW_FUZZ=ON \
	-DSINEW_SANITIZE=address,undefined

.PHONY: all install deb demo test test-systems bench lint fuzz soak clean
.NOTPARALLEL:

all:
	@$(call compile,$(BUILD))

install: all
	@packaging/install "$(BUILD)" "$$PREFIX"

deb:
	@scripts/packages deb
	@$(call compile,$(BUILD))
	@packaging/deb "$(BUILD)"

demo:
	@scripts/packages demo
	@$(call compile,$(BUILD))
	@scripts/demo "$(BUILD)"

test:
	@scripts/packages test
	@$(call compile,$(BUILD),-DSINEW_TESTS=ON)
	@scripts/test "$(BUILD)" $(ARGS)

test-systems:
	@scripts/packages test systems
	@$(call compile,$(BUILD),-DSINEW_TESTS=ON)
	@scripts/test-systems "$(BUILD)" $(ARGS)

bench:
	@scripts/packages bench
	@$(call compile,$(BUILD))
	@scripts/peers "$(BUILD)"
	@bench/run "$(BUILD)" $(ARGS)

lint:
	@scripts/packages lint
	@$(call compile,$(BUILD),-DSINEW_TESTS=ON)
	@scripts/lint -p "$(BUILD)"

fuzz:
	@scripts/packages fuzz
	@$(call compile,$(BUILD)/fuzz,$(fuzz_flags)) --target fuzzers
	@scripts/fuzz "$(BUILD)/fuzz" $(FUZZ_SECONDS)

soak:
	@scripts/packages test
	@$(call compile,$(BUILD),-DSINEW_TESTS=ON)
	@tests/wire/soak.sh "$(BUILD)" $(ARGS)

clean:
	rm -rf "$(BUILD)"
