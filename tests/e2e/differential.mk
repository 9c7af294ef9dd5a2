VARIATIONS ?= 20000
FIRST_SEED ?= 0
# The path of another version's kubelet.
KUBELET ?=

.PHONY: differential schema

differential: all
	@$(INSTALL_MISSING) test
	VARIATIONS=$(VARIATIONS) FIRST_SEED=$(FIRST_SEED) KUBELET=$(KUBELET) $(PYTHON) -m pytest --quiet \
		--show-capture=no --binary=$(PROGRAM) tests/e2e/lint/test_differential.py::test_variations

# Rewrites the table of a Pod's fields from the API server that the tests use.
schema:
	@$(INSTALL_MISSING) test
	. tests/setup/programs.sh; set -e; lab=$$(mktemp -d); \
		trap 'tests/lab/apiserver.sh down $$lab; rm -r $$lab' EXIT; \
		tests/lab/apiserver.sh up $$lab; \
		kubectl --kubeconfig $$lab/admin.kubeconfig get --raw /openapi/v3/api/v1 >$$lab/openapi.json; \
		$(PYTHON) tools/pod_schema.py <$$lab/openapi.json >$$lab/table; \
		cp $$lab/table src/model/pod_schema.c
