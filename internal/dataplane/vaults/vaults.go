// Package vaults translates KongVaults.
package vaults

import (
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/claims"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/stage"
	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

var (
	vaultPrefix      = regexp.MustCompile(`^[a-z][a-z0-9-]*[a-z0-9]$`)
	enterpriseVaults = []string{"aws", "azure", "conjur", "gcp", "hcv", "konnect"}
	storesIgnored    = findings.Errorf(findings.UnsupportedValue, "Kong Operator's kinds are not read, so the vault has no store").At("spec.configStoreRef")
)

// Translate returns the target's vaults. configStores holds the id of each KongVault's Konnect store.
func Translate(in *stage.Input, configStores map[*store.Entry]string) []*kongstate.Vault {
	var vaults []*kongstate.Vault
	for object := range store.KongVaults.All(in.Snapshot) {
		spec := &object.Value.Spec
		if !in.Manages(object.Entry, spec.ControlPlaneRef) || in.Report(object.Entry, checkVault(in, spec)) != nil {
			continue
		}
		vault := &kongstate.Vault{Vault: kong.Vault{
			Name: &spec.Backend, Prefix: &spec.Prefix, Description: lo.EmptyableToPtr(spec.Description), Tags: kongstate.Tags(object.Entry),
		}, Source: object.Entry}
		if len(spec.Config.Raw) > 0 && json.Unmarshal(spec.Config.Raw, &vault.Config) != nil {
			in.Report(object.Entry, findings.Errorf(findings.InvalidObject, "spec.config must be a map").At("spec.config"))
			continue
		}
		if spec.ConfigStoreRef != nil {
			id, resolved := configStores[object.Entry]
			if !resolved {
				if in.Options.Operator.Ignore {
					in.Report(object.Entry, storesIgnored)
				}
				continue
			}
			vault.Config = lo.Assign(vault.Config, kong.Configuration{kongstate.ConfigStoreKey: id})
		}
		lo.Must0(vault.FillID("")) // It fails only without a prefix.
		vaults = append(vaults, vault)
	}
	return claims.Unique(in, kongstate.VaultPrefix, "spec.prefix", vaults, func(v *kongstate.Vault) (string, *store.Entry) { return *v.Prefix, v.Source })
}

func checkVault(in *stage.Input, spec *v1alpha1.KongVaultSpec) *findings.Finding {
	enterprise := in.Options.Target.Edition == kongspec.Enterprise
	switch {
	case spec.Backend == "":
		return findings.Errorf(findings.InvalidObject, "a vault needs a backend").At("spec.backend")
	case !enterprise && slices.Contains(enterpriseVaults, spec.Backend):
		return findings.Errorf(findings.EnterpriseOnly, "vault backend %s needs Kong Enterprise", spec.Backend).At("spec.backend")
	case !vaultPrefix.MatchString(spec.Prefix) || spec.Prefix == "env" || enterprise && slices.Contains(enterpriseVaults, spec.Prefix):
		return findings.Errorf(findings.InvalidObject,
			"prefix %q must be two or more lower-case letters, digits and inner hyphens, and not the name of a backend", spec.Prefix).At("spec.prefix")
	}
	return nil
}
