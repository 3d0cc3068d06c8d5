.PHONY: rbac

generate: rbac

rbac: | $(CONTROLLER_GEN) ## Regenerate the controller's role from its markers, and docs/permissions.md
	$(CONTROLLER_GEN) rbac:roleName=kongrant paths=./internal/controller output:rbac:dir=deploy/base/role
	go test ./test/install -run TestPermissionsPage -update
