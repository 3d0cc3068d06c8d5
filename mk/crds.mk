.PHONY: crds

generate: crds

# Kong's health checks have fractional fields, which controller-gen calls dangerous.
crds: | $(CONTROLLER_GEN) ## Regenerate deploy/crds from pkg/apis
	$(CONTROLLER_GEN) crd:allowDangerousTypes=true,maxDescLen=0 paths=./pkg/apis/... output:crd:dir=deploy/crds
