package manifest

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/adrg/strutil/metrics"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// layout is how a Go type appears in JSON.
type layout struct {
	decodesItself bool
	// fields gives the index of a struct's field by its JSON name.
	fields map[string][]int
}

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	known, found := layouts.Load(t)
	if !found {
		l := &layout{decodesItself: reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()), fields: map[string][]int{}}
		if t.Kind() == reflect.Struct {
			l.addFields(t, nil)
		}
		known, _ = layouts.LoadOrStore(t, l)
	}
	return known.(*layout) //nolint:forcetypeassert // The map holds one type.
}

func (l *layout) addFields(t reflect.Type, parent []int) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		index := slices.Concat(parent, field.Index)
		if field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct {
			l.addFields(field.Type, index)
		} else if field.IsExported() && name != "-" {
			l.fields[cmp.Or(name, field.Name)] = index
		}
	}
}

// suggest names the field that an unknown one is at most two slips away from, if there is one.
func (l *layout) suggest(unknown string) string {
	const slips = 2
	advice, least, measure := "", slips+1, metrics.NewLevenshtein()
	for _, name := range slices.Sorted(maps.Keys(l.fields)) {
		if len(unknown) > len(name)+slips {
			continue
		}
		if distance := measure.Distance(strings.ToLower(unknown), strings.ToLower(name)); distance < least {
			advice, least = `: did you mean "`+name+`"?`, distance
		}
	}
	return advice
}

// describe says what a type that decodes itself accepts. Its own error might quote the value.
func describe(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[metav1.Time]():
		return "a time such as 2006-01-02T15:04:05Z"
	case reflect.TypeFor[intstr.IntOrString]():
		return "a whole number or a string"
	}
	return "a valid " + t.Name()
}
