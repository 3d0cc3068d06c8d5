.PHONY: rbac

generate: rbac

rbac: | $(CONTROLLER_GEN) ## Regenerate the controller's roles from its markers, and docs/permissions.md
	$(CONTROLLER_GEN) rbac:roleName=kongrant paths=./internal/controller output:rbac:dir=deploy/base/role
	$(CONTROLLER_GEN) rbac:roleName=kongrant-operator-kinds paths=./internal/controller/operatorrole output:rbac:dir=deploy/components/operator-kinds
	$(CONTROLLER_GEN) rbac:roleName=kongrant-managed-gateways paths=./internal/provision output:rbac:dir=deploy/components/managed-gateways
	go test ./test/install -run TestPermissionsPage -update
