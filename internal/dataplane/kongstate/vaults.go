package kongstate

import (
	"regexp"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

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

// ConfigStoreKey is the setting of a vault that names its Konnect config store.
const ConfigStoreKey = "config_store_id"

func (b *Builder) addVaults() {
	var vaults []*Vault
	for object := range store.KongVaults.All(b.Snapshot) {
		spec := &object.Value.Spec
		if !b.manages(object.Entry, spec.ControlPlaneRef) || b.Report(object.Entry, b.checkVault(spec)) != nil {
			continue
		}
		vault := &Vault{kong.Vault{
			Name: &spec.Backend, Prefix: &spec.Prefix, Description: lo.EmptyableToPtr(spec.Description), Tags: Tags(object.Entry),
		}, object.Entry}
		if len(spec.Config.Raw) > 0 && json.Unmarshal(spec.Config.Raw, &vault.Config) != nil {
			b.Report(object.Entry, findings.Errorf(findings.InvalidObject, "spec.config must be a map").At("spec.config"))
			continue
		}
		if spec.ConfigStoreRef != nil {
			id, resolved := b.declared.configStores[object.Entry]
			if !resolved {
				b.Report(object.Entry, lo.Ternary(b.Options.Operator.Ignore, storesIgnored, nil))
				continue
			}
			vault.Config = lo.Assign(vault.Config, kong.Configuration{ConfigStoreKey: id})
		}
		lo.Must0(vault.FillID("")) // It fails only without a prefix.
		vaults = append(vaults, vault)
	}
	b.state.Vaults = settle(b, VaultPrefix, vaults,
		func(v *Vault) (string, *store.Entry) { return *v.Prefix, v.Source },
		func(loser, winner *Vault) {
			b.Report(loser.Source, nameTaken(VaultPrefix, *loser.Prefix, winner.Source).At("spec.prefix"))
		})
}

func (b *Builder) checkVault(spec *v1alpha1.KongVaultSpec) *findings.Finding {
	enterprise := b.Options.Target.Edition == kongspec.Enterprise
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
