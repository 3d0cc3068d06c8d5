package grants

import (
	"fmt"
	"strings"
)

// NearMiss is a grant that would permit a reference but for one field.
type NearMiss struct {
	Grant *Grant
	// Field is the field that is off, Has its value and Needs the value that would match.
	Field, Has, Needs string
}

// NameField is the Field of a grant that is for another object of the same kind.
const NameField = "spec.to[].name"

// String explains the miss in one sentence.
func (m NearMiss) String() string {
	return fmt.Sprintf("%s nearly matches: its %s is %q and would have to be %q", m.Grant.Ref, m.Field, m.Has, m.Needs)
}

// The fields of a pair, the likeliest mistake first. A grant for another namespace comes last
// because it is usually someone else's, and correct.
var pairFields = []struct {
	name string
	in   func(*pair) *string
}{
	{"spec.from[].group", func(p *pair) *string { return &p.from.Group }},
	{"spec.to[].group", func(p *pair) *string { return &p.to.Group }},
	{NameField, func(p *pair) *string { return &p.to.Name }},
	{"spec.from[].kind", func(p *pair) *string { return &p.from.Kind }},
	{"spec.to[].kind", func(p *pair) *string { return &p.to.Kind }},
	{"metadata.namespace", func(p *pair) *string { return &p.namespace }},
	{"spec.from[].namespace", func(p *pair) *string { return &p.from.Namespace }},
}

// blurredPair is a pair with one field blanked, so that near misses are found by lookup.
type blurredPair struct {
	pair
	field int
}

type entry struct {
	grant *Grant
	value string
}

func blur(p pair, field int) (blurredPair, string) {
	place := pairFields[field].in(&p)
	value := *place
	*place = ""
	return blurredPair{p, field}, value
}

func indexNearMisses(grants []*Grant) map[blurredPair]entry {
	index := map[blurredPair]entry{}
	eachPair(grants, func(grant *Grant, p pair) {
		for field := range pairFields {
			if key, value := blur(p, field); index[key].grant == nil {
				index[key] = entry{grant, value}
			}
		}
	})
	return index
}

// NearMiss finds a grant that misses a denied reference by one field. The answer does not depend on
// whether the target exists.
func (x *Index) NearMiss(r Reference) (NearMiss, bool) {
	for _, p := range r.pairs() {
		if between := x.byPair[p]; len(between) > 0 {
			grant := between[0]
			if r.GatewayAPI {
				return NearMiss{grant, "kind", grant.Kind, ReferenceGrant}, true
			}
			has := strings.Join(grant.PluginTypes, ",")
			return NearMiss{grant, "list of plugin types", has, strings.TrimPrefix(has+",<the plugin's type>", ",")}, true
		}
	}
	for field := range pairFields {
		for _, p := range r.pairs() {
			key, needs := blur(p, field)
			if near, ok := x.nearMisses()[key]; ok {
				return NearMiss{near.grant, pairFields[field].name, near.value, needs}, true
			}
		}
	}
	return NearMiss{}, false
}

// Target is what one entry of a grant opens. Its Name is empty for every object of the kind.
type Target struct {
	Ref
	Grant *Grant
}

func indexTargets(grants []*Grant) map[From][]Target {
	index := map[From][]Target{}
	eachPair(grants, func(grant *Grant, p pair) {
		index[p.from] = append(index[p.from], Target{Ref{Group: p.to.Group, Kind: p.to.Kind, Namespace: p.namespace, Name: p.to.Name}, grant})
	})
	return index
}

// Targets returns all that grants open to objects of a referrer's kind and namespace. The caller must not change the list.
func (x *Index) Targets(from Ref) []Target {
	return x.byFrom()[From{from.Group, from.Kind, from.Namespace}]
}
