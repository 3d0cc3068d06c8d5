package manifest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/store"
)

// decoder fills typed objects from YAML nodes by the types' JSON tags. Unlike a JSON decoder, it
// goes on after a fault, so that a broken object still shows what it would have claimed. No message
// quotes a value, which may be part of a Secret.
type decoder struct {
	path []step
	// stack holds the members of the mappings along path.
	stack []member
	// keepsStatusID is set for an object whose status.id is read.
	keepsStatusID bool

	first  *store.Defect
	faults int
}

// step leads to a field, to a key of a map, or to an index of a list.
type step struct {
	name  string
	isKey bool
	index int
}

// decode fills the object and returns its first fault, if any.
func (d *decoder) decode(node *yaml.Node, object store.Object) *store.Defect {
	kind := store.KindOf(object)
	d.first, d.faults, d.keepsStatusID = nil, 0, kind != nil && kind.ReadsStatusID
	d.value(node, reflect.ValueOf(object).Elem())
	if d.faults > 1 {
		d.first.Message += fmt.Sprintf(" (and %d more in this object)", d.faults-1)
	}
	return d.first
}

// fail records a fault at the current path. The message, which follows the path, is worked out for
// the first one only.
func (d *decoder) fail(message func() string) {
	if d.faults++; d.first != nil {
		return
	}
	var path strings.Builder
	for i, s := range d.path {
		switch {
		case s.isKey:
			path.WriteString("[" + s.name + "]")
		case s.index >= 0:
			path.WriteString("[" + strconv.Itoa(s.index) + "]")
		case i > 0:
			path.WriteString("." + s.name)
		default:
			path.WriteString(s.name)
		}
	}
	d.first = &store.Defect{Field: path.String(), Message: path.String() + " " + message()}
}

func (d *decoder) mustBe(want string) { d.fail(func() string { return "must be " + want }) }

func (d *decoder) expect(got, want shape) bool {
	var advice string
	switch {
	case got == want:
		return true
	case want == str && (got == boolean || got == number):
		advice = ": put it in quotes"
	case want == list && got == mapping:
		advice = `: start each entry with "- "`
	}
	d.fail(func() string { return fmt.Sprintf("must be %s, not %s%s", want, got, advice) })
	return false
}

func (d *decoder) value(node *yaml.Node, out reflect.Value) {
	got, text := resolve(node)
	if got == null {
		return
	}
	for out.Kind() == reflect.Pointer {
		out.Set(reflect.New(out.Type().Elem()))
		out = out.Elem()
	}
	switch kind := out.Kind(); {
	case kind == reflect.String:
		if !d.expect(got, str) {
			// As written, a name such as 123 still tells which object is meant.
			text = target(node).Value
		}
		out.SetString(text)
	case kind == reflect.Bool:
		out.SetBool(d.expect(got, boolean) && text == "true")
	case out.CanInt() || out.CanUint() || out.CanFloat():
		if d.expect(got, number) {
			d.number(text, out)
		}
	case kind == reflect.Interface || layoutOf(out.Type()).decodesItself:
		// These read their own JSON, as times and plugin configuration do.
		if json.Unmarshal(d.appendJSON(nil, node), out.Addr().Interface()) != nil {
			d.mustBe(describe(out.Type()))
		}
	case kind == reflect.Slice && out.Type().Elem().Kind() == reflect.Uint8:
		d.bytes(got, text, out)
	case kind == reflect.Slice:
		if d.expect(got, list) {
			items := target(node).Content
			out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
			d.eachItem(items, func(i int) { d.value(items[i], out.Index(i)) })
		}
	case !d.expect(got, mapping):
	case kind == reflect.Map:
		d.entries(node, out)
	default:
		d.fields(node, out)
	}
}

func (d *decoder) number(text string, out reflect.Value) {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil && out.CanInt() && !out.OverflowInt(whole) {
		out.SetInt(whole)
	} else if json.Unmarshal([]byte(text), out.Addr().Interface()) != nil {
		d.mustBe(fmt.Sprintf("a whole number that fits %s", out.Kind()))
	}
}

func (d *decoder) eachItem(items []*yaml.Node, visit func(int)) {
	for i := range items {
		d.path = append(d.path, step{index: i})
		visit(i)
		d.path = d.path[:len(d.path)-1]
	}
}

// eachMember visits a mapping's members. Those of a map, as opposed to a struct, come sorted.
func (d *decoder) eachMember(node *yaml.Node, isMap bool, visit func(member)) {
	start := len(d.stack)
	d.stack = members(d.stack, node)
	all := d.stack[start:]
	if isMap {
		slices.SortFunc(all, func(a, b member) int { return strings.Compare(a.name, b.name) })
	}
	for _, m := range all {
		d.path = append(d.path, step{name: m.name, isKey: isMap, index: -1})
		if !d.atDroppedField() {
			if m.repeated {
				d.fail(func() string { return "is given more than once" })
			}
			visit(m)
		}
		d.path = d.path[:len(d.path)-1]
	}
	d.stack = d.stack[:start]
}

// atDroppedField tells the fields that the cluster writes, and that no translation reads.
func (d *decoder) atDroppedField() bool {
	if d.keepsStatusID && d.path[0].name == "status" {
		return len(d.path) == 2 && d.path[1].name != "id"
	}
	return len(d.path) == 1 && d.path[0].name == "status" ||
		len(d.path) == 2 && d.path[0].name == "metadata" && d.path[1].name == "managedFields"
}

func (d *decoder) entries(node *yaml.Node, out reflect.Value) {
	out.Set(reflect.MakeMap(out.Type()))
	key, value := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
	d.eachMember(node, true, func(m member) {
		key.SetString(m.name)
		value.SetZero()
		d.value(m.value, value)
		out.SetMapIndex(key, value)
	})
}

func (d *decoder) fields(node *yaml.Node, out reflect.Value) {
	layout := layoutOf(out.Type())
	d.eachMember(node, false, func(m member) {
		if index, known := layout.fields[m.name]; known {
			d.value(m.value, out.FieldByIndex(index))
		} else {
			d.fail(func() string { return "is not a known field" + layout.suggest(m.name) })
		}
	})
}

// appendJSON writes compact JSON with sorted keys, so that equal values are equal bytes.
func (d *decoder) appendJSON(out []byte, node *yaml.Node) []byte {
	switch got, text := resolve(node); got {
	case mapping:
		out = append(out, '{')
		d.eachMember(node, true, func(m member) {
			out = append(d.appendJSON(append(appendQuoted(out, m.name), ':'), m.value), ',')
		})
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	case list:
		out = append(out, '[')
		items := target(node).Content
		d.eachItem(items, func(i int) { out = append(d.appendJSON(out, items[i]), ',') })
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case str:
		return appendQuoted(out, text)
	case invalid:
		d.fail(func() string { return "is " + string(invalid) })
		return append(out, null...)
	default:
		return append(out, text...)
	}
}

func appendQuoted(out []byte, text string) []byte {
	// The only error is for invalid UTF-8, which the parsers have refused.
	out, _ = jsontext.AppendQuote(out, text)
	return out
}

func (d *decoder) bytes(got shape, text string, out reflect.Value) {
	if decoded, err := base64.StdEncoding.DecodeString(text); got == str && err == nil {
		out.SetBytes(decoded)
	} else {
		d.mustBe("a base64 string")
	}
}
