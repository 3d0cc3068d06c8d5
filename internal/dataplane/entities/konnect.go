package entities

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/tls"
	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/apis/configuration/v1alpha1"
	konnectv1alpha1 "github.com/kongrant/kongrant/pkg/apis/konnect/v1alpha1"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Konnect is a control plane, with the way to it.
type Konnect struct {
	Source *store.Entry
	id     string
	login  login
}

// login is what a KonnectAPIAuthConfiguration yields.
type login struct {
	server  *url.URL
	token   string
	problem *findings.Finding
}

// Access returns the address of the selected control plane's entities, and the token for it.
func (o Outcome) Access() (address, token string, err error) {
	k := o.ControlPlane
	if err := o.Check(); err != nil {
		return "", "", err
	}
	if problem := k.login.problem; problem != nil {
		return "", "", fmt.Errorf("%s %s/%s: %s", problem.Kind, problem.Namespace, problem.Name, problem.Message)
	}
	if uuid.Validate(k.id) != nil {
		return "", "", fmt.Errorf("%s has no id: it needs a UUID in spec.mirror.konnect.id, or in status.id as Kong Operator writes it", k.Source.Ref)
	}
	return k.login.server.JoinPath("v2", "control-planes", k.id, "core-entities").String(), k.login.token, nil
}

// checkKonnect checks the objects that describe Konnect: all of them, or the selected control plane's.
func (p *Placement) checkKonnect() {
	snapshot, all := p.root.Snapshot.Whole(), p.selected == SelfManaged
	logins := map[*store.Entry]login{}
	loginOf := func(object *store.Entry) login {
		return lazy.Get(logins, object, func() login { return p.readLogin(store.AuthConfigurations.Item(object)) })
	}
	for object := range store.ControlPlanes.All(snapshot) {
		if !all && object.Ref != p.selected {
			continue
		}
		spec := &object.Value.Spec
		konnect := &Konnect{Source: object.Entry, id: cmp.Or(lo.FromPtr(spec.Mirror).Konnect.ID, object.Value.Status.ID)}
		auth, problem := find(p, store.AuthConfigurations, object.Entry, lo.FromPtr(spec.Konnect).AuthRef, "spec.konnect.authRef")
		if konnect.login.problem = cmp.Or(p.root.Unusable(object.Entry), problem); konnect.login.problem == nil {
			konnect.login = loginOf(auth.Entry)
		}
		if !all {
			p.konnect = konnect
		}
	}
	for object := range store.AuthConfigurations.All(snapshot) {
		if all {
			loginOf(object.Entry)
		}
	}
	for object := range store.ConfigStores.All(snapshot) {
		if ref := object.Value.Spec.ControlPlaneRef.NamespacedRef; ref != nil && (all || controlPlaneOf(object) == p.selected) {
			find(p, store.ControlPlanes, object.Entry, *ref, controlPlaneField)
		}
	}
}

func (p *Placement) readLogin(object store.Item[*konnectv1alpha1.KonnectAPIAuthConfiguration]) login {
	spec := &object.Value.Spec
	p.reportOn(object.Entry)
	result := login{token: spec.Token, problem: p.root.Unusable(object.Entry)}
	switch {
	case spec.Type == "secretRef" && spec.Token == "":
		secret, row := follow(p, store.Secrets, object.Entry, lo.FromPtr(spec.SecretRef), secretField)
		// The label keeps other tokens, such as a service account's, from being sent to a server of one's choice.
		if secret.Entry != nil && secret.Defect == nil && annotations.CredentialType(secret.Value.Labels) == "konnect" {
			result.token = tls.TextIn(secret.Entry, "token")
		}
		if result.token == "" {
			p.fail(row, findings.Errorf(findings.InvalidCredential, "%s does not exist, is not labelled as a Konnect credential, or has no key token", row.To).
				WithHint("%s: konnect", annotations.CredentialAdvice))
		}
		result.problem = cmp.Or(result.problem, row.Problem)
	case spec.Type != "token" || spec.Token == "" || spec.SecretRef != nil:
		result.problem = p.invalid(object.Entry, "spec.type", "type must be token or secretRef, with that field and not the other")
	}
	if result.server = ServerAddress(spec.ServerURL); result.server == nil {
		result.problem = p.invalid(object.Entry, "spec.serverURL", "serverURL must be a host or an https URL with no path")
	}
	return result
}

// ServerAddress returns nil for an address to which a token must not go.
func ServerAddress(text string) *url.URL {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	server, err := url.Parse(text)
	if err != nil || server.Hostname() == "" || server.User != nil || strings.Trim(server.Path, "/")+server.RawQuery+server.Fragment != "" {
		return nil
	}
	ip, err := netip.ParseAddr(server.Hostname())
	if server.Scheme == "https" || server.Scheme == "http" && err == nil && ip.IsLoopback() {
		return server
	}
	return nil
}

// controlPlaneOf returns unknown for a store that names its control plane by id.
func controlPlaneOf(object store.Item[*konnectv1alpha1.KonnectConfigStore]) store.Ref {
	if ref := object.Value.Spec.ControlPlaneRef.NamespacedRef; ref != nil {
		return store.ControlPlanes.Ref(cmp.Or(ref.Namespace, object.Namespace), ref.Name)
	}
	return unknown
}

func (t *target) addConfigStores() {
	for vault := range each(t, store.KongVaults) {
		spec := &vault.Value.Spec
		if spec.ConfigStoreRef == nil {
			continue
		}
		t.reportOn(vault.Entry).target = t
		object, row := follow(t.Placement, store.ConfigStores, vault.Entry, spec.ConfigStoreRef.Ref, "spec.configStoreRef")
		if t.fail(row, t.checkConfigStore(spec, object, row.To)) == nil {
			t.declared.ConfigStores[vault.Entry] = object.Value.Status.ID
		}
	}
}

func (t *target) checkConfigStore(vault *v1alpha1.KongVaultSpec, object store.Item[*konnectv1alpha1.KonnectConfigStore], name store.Ref) *findings.Finding {
	var config map[string]jsontext.Value
	hasID := json.Unmarshal(vault.Config.Raw, &config) == nil && lo.HasKey(config, kongstate.ConfigStoreKey)
	switch {
	case vault.Backend != "konnect" || hasID || cmp.Or(vault.ConfigStoreRef.Kind, name.Kind) != name.Kind:
		return findings.Errorf(findings.InvalidObject,
			"configStoreRef names a %s, needs backend konnect and cannot be used together with config.%s", name.Kind, kongstate.ConfigStoreKey)
	case object.Entry == nil || object.Defect != nil || controlPlaneOf(object) != t.name && controlPlaneOf(object) != unknown:
		return kongstate.NotInEffect(name)
	case object.Value.Status.ID == "":
		// Files have no status, so this is no mistake where the vault is only checked.
		problem := findings.Errorf(findings.NotProgrammed, "%s has no status.id yet, so the vault is left out", name)
		if t.name != t.selected {
			problem.Severity = findings.Info
		}
		return problem
	}
	return nil
}
