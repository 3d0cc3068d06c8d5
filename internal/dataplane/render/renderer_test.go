package render

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/test/fleet"
)

func TestChangeEncodesLittleAnew(t *testing.T) {
	f := fleet.Fleet{Shape: fleet.Shared, Tenants: 200}
	objects := store.New(f.Entries()...)
	entry := func(object store.Object) *store.Entry { return store.KindOf(object).Entry(object, nil) }
	var renderer Renderer
	before := renderer.Render(translator.Translate(objects, translator.Options{}).State)
	for _, change := range []func(){
		func() { objects.Put(entry(fleet.Limit(7, 1))) },
		func() { objects.Put(entry(fleet.Endpoints(100, 0, 1))) },
		func() { objects.Put(entry(f.Route(0, 0, "added"))) },
		func() { objects.Delete(entry(fleet.ServiceGrant(1)).Ref) },
	} {
		change()
		state := translator.Translate(objects, translator.Options{}).State
		after := renderer.Render(state)
		require.Equal(t, new(Renderer).Render(state), after)
		kept := lo.Keyify(convert(before, address))
		encoded := lo.Reject(after, func(piece string, _ int) bool { return lo.HasKey(kept, address(piece)) })
		require.NotEqual(t, before, after)
		require.Less(t, encoded.Len(), after.Len()/2)
		before = after
	}
}

func address(text string) *byte { return unsafe.StringData(text) } //nolint:gosec // It is only compared.

var source = store.KongPlugins.Entry(fleet.Limit(0, 1), nil)

// oneOfEach returns a new state with an entity of every kind. Those that same.go compares have a
// second behind them, because a new name at its end would make it another batch.
func oneOfEach() *kongstate.KongState {
	certificate := &kongstate.Certificate{Certificate: kong.Certificate{ID: new("certificate")}}
	service := &kongstate.Service{Service: kong.Service{Name: new("service")}, ClientCert: certificate}
	served := &kongstate.Route{Route: kong.Route{Name: new("served")}, Backend: service}
	service.Routes = []*kongstate.Route{served}
	group := &kongstate.ConsumerGroup{ConsumerGroup: kong.ConsumerGroup{Name: new("group")}}
	consumer := &kongstate.Consumer{Consumer: kong.Consumer{ID: new("consumer")}, Groups: []*kongstate.ConsumerGroup{group}}
	return &kongstate.KongState{
		Services:  []*kongstate.Service{service, {Service: kong.Service{Name: new("last")}}},
		Routes:    []*kongstate.Route{served, {Route: kong.Route{Name: new("unserved")}}, {Route: kong.Route{Name: new("last")}}},
		Upstreams: []*kongstate.Upstream{{Upstream: kong.Upstream{Name: new("upstream")}, Targets: []kong.Target{{}}}, {Upstream: kong.Upstream{Name: new("last")}}},
		Consumers: []*kongstate.Consumer{consumer, {Consumer: kong.Consumer{ID: new("last")}}}, ConsumerGroups: []*kongstate.ConsumerGroup{group},
		Plugins: []*kongstate.Instance{{
			Plugin: &kongstate.Plugin{Source: source, Type: "cors"},
			Scope:  kongstate.Scope{Service: service, Route: served, Consumer: consumer, Group: group},
		}, {Plugin: &kongstate.Plugin{Source: source, Type: "last"}}},
		Certificates: []*kongstate.Certificate{certificate}, SNIs: []*kongstate.SNI{{Certificate: certificate}},
		CACertificates: []*kongstate.CACertificate{{CACertificate: kong.CACertificate{ID: new("authority")}}},
		Vaults:         []*kongstate.Vault{{Vault: kong.Vault{Prefix: new("vault")}}},
	}
}

type field struct {
	name string
	reflect.Value
}

// fieldsOf lists the fields of a value and of all that it points to.
func fieldsOf(name string, value reflect.Value, seen map[uintptr]bool) (fields []field) {
	switch value.Kind() { //nolint:exhaustive // The others hold no fields.
	case reflect.Pointer:
		if !value.IsNil() && !seen[value.Pointer()] && value.Type() != reflect.TypeFor[*store.Entry]() {
			seen[value.Pointer()] = true
			return fieldsOf(name, value.Elem(), seen)
		}
	case reflect.Slice:
		for i := range value.Len() {
			fields = append(fields, fieldsOf(fmt.Sprintf("%s[%d]", name, i), value.Index(i), seen)...)
		}
	case reflect.Struct:
		for member, value := range value.Fields() {
			if member.IsExported() {
				fields = append(append(fields, field{name + "." + member.Name, value}), fieldsOf(name+"."+member.Name, value, seen)...)
			}
		}
	}
	return fields
}

// fill gives a value the content that belongs to a variant.
func fill(value reflect.Value, variant, depth int) {
	switch {
	case depth == 0 || !value.CanSet():
	case value.Type() == reflect.TypeFor[*store.Entry]():
		plugin := fleet.Limit(variant, 1)
		plugin.SetAnnotations(map[string]string{"konghq.com/tags": fmt.Sprint("tag-", variant)})
		value.Set(reflect.ValueOf(store.KongPlugins.Entry(plugin, nil)))
	case value.Type() == reflect.TypeFor[jsontext.Value]():
		value.SetBytes(fmt.Append(nil, variant))
	case value.Kind() == reflect.String:
		value.SetString(fmt.Sprint("text-", variant))
	case value.Kind() == reflect.Bool:
		value.SetBool(variant == 1)
	case value.CanInt() || value.CanUint() || value.CanFloat():
		value.Set(reflect.ValueOf(variant).Convert(value.Type()))
	case value.Kind() == reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem(), variant, depth-1)
	case value.Kind() == reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0), variant, depth)
	case value.Kind() == reflect.Map:
		key, element := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
		fill(key, variant, depth)
		fill(element, variant, depth)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(key, element)
	case value.Kind() == reflect.Struct:
		for _, member := range value.Fields() {
			fill(member, variant, depth)
		}
	}
}

// A field that same.go overlooked, such as one that a newer go-kong adds, would leave stale bytes in Kong.
func TestEveryFieldReachesKeptText(t *testing.T) {
	list := func(state *kongstate.KongState) []field {
		return fieldsOf("", reflect.ValueOf(state), map[uintptr]bool{})
	}
	var rendered int
	for i, f := range list(oneOfEach()) {
		var renderer Renderer
		first := renderer.Render(oneOfEach())
		for variant := 1; variant <= 2; variant++ {
			state := oneOfEach()
			fill(list(state)[i].Value, variant, 5)
			fresh := new(Renderer).Render(state)
			require.Equal(t, fresh, renderer.Render(state), f.name)
			if variant == 1 && !slices.Equal(first, fresh) {
				rendered++
			}
		}
	}
	require.Greater(t, rendered, 150, "too few of the changes showed for this test to mean much")
}
