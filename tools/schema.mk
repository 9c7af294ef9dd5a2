# The input of src/model/pod_schema.c: one file of each repository, from July 2026, ahead of Kubernetes 1.37.
# To move on, change the commits and checksums, list the new fields in pod_schema.py, and raise SCHEMA_NEWEST.
REPOSITORY_api ?= https://github.com/kubernetes/api
COMMIT_api := 10b39a39bcee995dfe7cd5e8e7b922be5e46f1e2
FILE_api := core/v1/types.go
SHA256_api := 6808b6445cce08ca7ced8a162a2dc1148f657a2275f1ffb55f6cade78bb814a6

REPOSITORY_apimachinery ?= https://github.com/kubernetes/apimachinery
COMMIT_apimachinery := eed236ceee2c19c2753a3d93ac0631dc20750454
FILE_apimachinery := pkg/apis/meta/v1/types.go
SHA256_apimachinery := a544ea7354cf745449e42db03a512f505aea91dc4adcdc79d6e656406066ebc6

.PHONY: schema

schema: $(BUILD)/schema/apimachinery.go $(BUILD)/schema/api.go
	$(PYTHON) tools/pod_schema.py $^ >$(BUILD)/schema/pod_schema.c
	cp $(BUILD)/schema/pod_schema.c src/model/

$(BUILD)/schema/%.go: tools/schema.mk
	git init --quiet --bare $(@D)/$*.git
	git -C $(@D)/$*.git fetch --quiet --depth=1 $(REPOSITORY_$*) $(COMMIT_$*)
	git -C $(@D)/$*.git show $(COMMIT_$*):$(FILE_$*) >$@
	echo '$(SHA256_$*)  $@' | sha256sum --check --quiet
