# The oldest Kubernetes that we claim, and one between. RHEL 9's libcurl, and the newest. 'make test' has the rest.
MATRIX_CELLS ?= libcurl-7.76.1 libcurl-8.23.0 kubernetes-1.24.3 kubernetes-1.29.4
# A cell runs the tests in which its version has a say, unless MATRIX_TESTS names others.
LIBCURL_TESTS := api_client client_setups credentials exec_plugin network_faults probes reap runtime \
	schedules wait_command
KUBERNETES_TESTS := api_client broken_control_plane differential health image installer_rules \
	kubelet_confirmation kubelet_failures kubelet_health kubelet_status probes rbac reap rehearsal trial_on_node \
	ungate wait_command
LIBCURL_CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/installer-guard

.PHONY: matrix FORCE

# One cell at a time. A cell that fails does not stop the others.
matrix:
	@$(INSTALL_MISSING) test
	@failed=; for cell in $(MATRIX_CELLS); do \
		echo "== $$cell"; $(MAKE) $(PARALLEL) --silent matrix-$$cell || failed="$$failed $$cell"; \
	done; \
	[ -z "$$failed" ] || { echo "Failed:$$failed" >&2; exit 1; }

run_cell = $(PYTHON) tests/run.py --pytest $(or $(MATRIX_TESTS),$(wildcard $(2:%=tests/e2e/*/test_%.py))) --binary=$(1) \
	--quiet --numprocesses=$(TEST_JOBS) --dist=loadgroup $(PYTEST_FLAGS)

matrix-kubernetes-%: all FORCE
	LAB_KUBERNETES=$* $(INSTALL_MISSING) test
	LAB_KUBERNETES=$* $(call run_cell,$(PROGRAM),$(KUBERNETES_TESTS))

# The program is compiled against that libcurl's headers, and ldd shows that it loads that library. The library
# brings its own OpenSSL at run time, which the linker must not look for in the system's.
matrix-libcurl-%: $(PROGRAM)-gnutls FORCE
	[ -e $(LIBCURL_CACHE)/libcurl-$*/lib/libcurl.so ] || micromamba create --yes --quiet \
		--prefix $(LIBCURL_CACHE)/libcurl-$* --override-channels --channel conda-forge libcurl=$*
	mkdir -p $(BUILD)/libcurl-$*/include
	ln -sfn $(LIBCURL_CACHE)/libcurl-$*/include/curl $(BUILD)/libcurl-$*/include/curl
	$(MAKE) BUILD=$(BUILD)/libcurl-$* CPPFLAGS='-I$(BUILD)/libcurl-$*/include' CFLAGS='-O2 -g -Werror' \
		LIBS='$(LIBCURL_CACHE)/libcurl-$*/lib/libcurl.so $(filter-out -lcurl,$(LIBS))' \
		LDFLAGS=-Wl,--allow-shlib-undefined,-rpath,$(LIBCURL_CACHE)/libcurl-$*/lib all
	ldd $(BUILD)/libcurl-$*/installer-guard | grep -q /libcurl-$*/lib/libcurl.so
	$(call run_cell,$(BUILD)/libcurl-$*/installer-guard,$(LIBCURL_TESTS))
