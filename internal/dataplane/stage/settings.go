package stage

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kongrant/kongrant/internal/settings"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// ErrNoSettings says that no good version is known of a ConfigMap that the options name.
var ErrNoSettings = errors.New("the policy or ownership ConfigMap has no valid version")

// settingsFile is a key of a ConfigMap that an option names.
type settingsFile[T any] struct {
	key    string
	reason findings.Reason
	parse  func([]byte) (T, error)
}

var (
	ownershipFile = settingsFile[settings.Ownership]{"ownership.yaml", findings.InvalidOwnership, settings.ParseOwnership}
	policyFile    = settingsFile[*settings.Policy]{"policy.yaml", findings.InvalidPolicy, settings.ParsePolicy}
)

// SettingsMaps returns the ConfigMaps that the options name.
func (o Options) SettingsMaps() (refs []store.Ref) {
	for _, name := range []types.NamespacedName{o.HostnameOwnership, o.Policy} {
		if name.Name != "" {
			refs = append(refs, store.ConfigMaps.Ref(name.Namespace, name.Name))
		}
	}
	return refs
}

// CheckSettings returns what is malformed in a ConfigMap, if the options name it.
func (o Options) CheckSettings(configMap *store.Entry) (faults []findings.Finding) {
	name := types.NamespacedName{Namespace: configMap.Namespace, Name: configMap.Name}
	if name == o.HostnameOwnership {
		faults = ownershipFile.faults(configMap)
	}
	if name == o.Policy {
		faults = append(faults, policyFile.faults(configMap)...)
	}
	return faults
}

// ReadSettings fills in Settings, and adds the policy's namespaces to Trusted. A ConfigMap that is malformed or
// deleted leaves its last good version in force: with nothing allowed every route would go, and with no limits any could come.
func (in *Input) ReadSettings() error {
	last := in.Options.Accepted.Settings
	ownership, ownershipErr := ownershipFile.read(in, in.Options.HostnameOwnership, last.Ownership, last.Ownership != nil)
	policy, policyErr := policyFile.read(in, in.Options.Policy, last.Policy, last.Policy != nil)
	in.Settings = settings.Settings{Ownership: ownership, Policy: policy}
	if policy != nil {
		in.Trusted = Trust{}
		maps.Copy(in.Trusted, in.Options.Trusted)
		for _, namespace := range policy.Trusted {
			in.Trusted[namespace] = true
		}
		in.warnOfAbsentNamespaces(policy)
	}
	return cmp.Or(ownershipErr, policyErr)
}

// warnOfAbsentNamespaces finds slips: the team that was meant lacks the entry, and whoever creates that namespace gets it.
func (in *Input) warnOfAbsentNamespaces(policy *settings.Policy) {
	exists := func(name string) bool { return store.Namespaces.ForAdministrator(in.Snapshot, "", name).Entry != nil }
	// The policy's own namespace shows that the cluster's could be listed.
	if in.Options.Offline || in.Options.OwnGateway || !exists(in.Options.Policy.Namespace) {
		return
	}
	configMap := &store.Entry{Ref: store.ConfigMaps.Ref(in.Options.Policy.Namespace, in.Options.Policy.Name)}
	for _, name := range policy.NamedNamespaces() {
		if !exists(name) && !in.Unread(store.Namespaces.Ref("", name)) {
			in.Report(configMap, findings.Warningf(findings.InvalidPolicy, "policy.yaml names namespace %s, which does not exist", name).
				WithHint("mend the name or remove it: whoever creates that namespace gets what the policy gives it"))
		}
	}
}

// LimitsOf returns what the policy lets a namespace have. A trusted one has no limits.
func (in *Input) LimitsOf(namespace string) settings.Limits {
	if in.Settings.Policy == nil || in.Trusted.Includes(namespace) {
		return settings.Limits{}
	}
	return in.Settings.Policy.LimitsOf(namespace)
}

func (f settingsFile[T]) read(in *Input, name types.NamespacedName, last T, hasLast bool) (none T, _ error) {
	if name.Name == "" {
		return none, nil
	}
	configMap := &store.Entry{Ref: store.ConfigMaps.Ref(name.Namespace, name.Name)}
	file := &parsed[T]{err: errors.New("it does not exist")}
	if object := store.ConfigMaps.ForAdministrator(in.Snapshot, name.Namespace, name.Name); object.Entry != nil {
		file = store.Derive(object.Entry, f.parseKey)
	} else if in.Unread(configMap.Ref) {
		in.Report(configMap, Unknown(configMap.Ref))
		return none, nil
	}
	if file.err == nil {
		return file.value, nil
	}
	if hasLast {
		in.Report(configMap, f.finding("%v; its last good version stays in effect", file.err))
		return last, nil
	}
	in.Report(configMap, f.finding("%v; no configuration can be made without it", file.err))
	return none, fmt.Errorf("%w: %s: %w", ErrNoSettings, configMap.Ref, file.err)
}

type parsed[T any] struct {
	value T
	err   error
}

func (f settingsFile[T]) parseKey(configMap *store.Entry) parsed[T] {
	text, found := store.ConfigMaps.Item(configMap).Value.Data[f.key]
	if !found || configMap.Defect != nil {
		return parsed[T]{err: errors.New("it has no readable key " + f.key)}
	}
	value, err := f.parse([]byte(text))
	if err != nil {
		return parsed[T]{err: fmt.Errorf("%s: %w", f.key, err)}
	}
	return parsed[T]{value: value}
}

func (f settingsFile[T]) faults(configMap *store.Entry) []findings.Finding {
	if err := f.parseKey(configMap).err; err != nil {
		return []findings.Finding{*f.finding("%v", err)}
	}
	return nil
}

func (f settingsFile[T]) finding(format string, err error) *findings.Finding {
	return findings.Errorf(f.reason, format, err).At("data[" + f.key + "]")
}
