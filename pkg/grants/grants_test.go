package grants

import (
	"slices"
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

const kongGroup = "configuration.konghq.com"

var reference = Reference{
	From:       Ref{Kind: "Service", Namespace: "shop", Name: "api"},
	To:         Ref{Group: kongGroup, Kind: "KongPlugin", Namespace: "platform", Name: "auth"},
	PluginType: "key-auth",
}

func matching() *Grant {
	return &Grant{
		Ref:  Ref{Kind: ReferenceGrant, Namespace: "platform", Name: "shop"},
		From: []From{{Kind: "Service", Namespace: "shop"}},
		To:   []To{{Group: kongGroup, Kind: "KongPlugin", Name: "auth"}},
	}
}

func TestEachFieldMustMatchAndIsNamedWhenOff(t *testing.T) {
	for field, spoil := range map[string]func(*Grant){
		"spec.from[].group":     func(g *Grant) { g.From[0].Group = "apps" },
		"spec.from[].kind":      func(g *Grant) { g.From[0].Kind = "service" },
		"spec.from[].namespace": func(g *Grant) { g.From[0].Namespace = "blog" },
		"spec.to[].group":       func(g *Grant) { g.To[0].Group = "" },
		"spec.to[].kind":        func(g *Grant) { g.To[0].Kind = "KongClusterPlugin" },
		"spec.to[].name":        func(g *Grant) { g.To[0].Name = "cors" },
		"metadata.namespace":    func(g *Grant) { g.Namespace = "shop" },
		"list of plugin types":  func(g *Grant) { g.PluginTypes = []string{"cors"} },
	} {
		grant := matching()
		if NewIndex([]*Grant{grant}).Permitting(reference) != grant {
			t.Fatal("the unspoilt grant does not permit the reference")
		}
		spoil(grant)
		index := NewIndex([]*Grant{grant})
		if miss, _ := index.NearMiss(reference); index.Permitting(reference) != nil || miss.Field != field {
			t.Errorf("with %s off: permitted by %v, near miss %+v", field, index.Permitting(reference), miss)
		}
	}
}

func TestFromAndToMustBeInOneGrant(t *testing.T) {
	onlyFrom, onlyTo := matching(), matching()
	onlyFrom.To[0].Name, onlyTo.From[0].Namespace = "cors", "blog"
	if grant := NewIndex([]*Grant{onlyFrom, onlyTo}).Permitting(reference); grant != nil {
		t.Errorf("two halves made a grant: %v", grant)
	}
}

func TestGatewayAPIReferencesNeedAReferenceGrant(t *testing.T) {
	grant, backend := matching(), reference
	grant.Kind, backend.GatewayAPI = KongReferenceGrant, true
	if index := NewIndex([]*Grant{grant}); index.Permitting(reference) == nil || index.Permitting(backend) != nil {
		t.Error("a KongReferenceGrant must permit all references but Gateway API's own")
	}
}

func TestFaultyEntriesPermitNothing(t *testing.T) {
	from := gatewayv1.ReferenceGrantFrom{Group: "core", Kind: "Service", Namespace: "shop"}
	to := func(name gatewayv1.ObjectName) []gatewayv1.ReferenceGrantTo {
		return []gatewayv1.ReferenceGrantTo{{Group: kongGroup, Kind: "KongPlugin", Name: &name}}
	}
	one := []gatewayv1.ReferenceGrantFrom{from}
	for name, test := range map[string]struct {
		spec    gatewayv1.ReferenceGrantSpec
		permits bool
	}{
		"sound":         {gatewayv1.ReferenceGrantSpec{From: one, To: to("auth")}, true},
		"wildcard":      {gatewayv1.ReferenceGrantSpec{From: one, To: to("*")}, false},
		"empty name":    {gatewayv1.ReferenceGrantSpec{From: one, To: to("")}, false},
		"too many from": {gatewayv1.ReferenceGrantSpec{From: slices.Repeat(one, MaxEntries+1), To: to("auth")}, false},
	} {
		grant, faults := New(matching().Ref, test.spec)
		if permits := NewIndex([]*Grant{grant}).Permitting(reference) != nil; permits != test.permits || permits == (len(faults) > 0) {
			t.Errorf("%s: permits = %v, faults = %v", name, permits, faults)
		}
	}
}
