// Package findings describes what kongrant has to say about an object.
package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kongrant/kongrant/pkg/grants"
)

// Severity says how much a finding matters.
type Severity string

// An error means that something declared is not in effect. A warning or an info changes nothing.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

var severityOrder = []Severity{Error, Warning, Info}

// AtLeast reports whether s is as grave as threshold.
func (s Severity) AtLeast(threshold Severity) bool {
	return slices.Index(severityOrder, s) <= slices.Index(severityOrder, threshold)
}

// Finding is one statement about one object. No field ever holds a value from a Secret.
type Finding struct {
	Severity  Severity `json:"severity"`
	Reason    Reason   `json:"reason"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	// Message is fit for the object's owner: it names nothing in another namespace that the object
	// does not name itself. Status, Events and admission replies use it.
	Message string `json:"message"`
	// Hint says what to do. It may name other namespaces' objects, so it is only for someone who
	// can read the whole input.
	Hint string `json:"hint,omitempty"`
	// Field is the path of the field at fault, as in spec.rules[0].host or
	// metadata.annotations[konghq.com/plugins].
	Field string `json:"field,omitempty"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitzero"`
	// Environments names, joined by commas, those in which the finding holds, if the input has several.
	Environments string `json:"environments,omitempty"`
	// Related holds the objects that Message names, and HintRelated those that Hint names. Programs
	// read these, never the texts.
	Related     Refs `json:"-"`
	HintRelated Refs `json:"-"`
	// Misspelt marks a denied reference whose Hint names the granted object that was probably meant.
	Misspelt bool `json:"-"`
	// Refusal, if set, is Message for an object that is refused, and so has nothing stored to leave out.
	Refusal string `json:"-"`
}

// Object names the object that the finding is about. It has no Group: compare it with Ref.WithoutGroup.
func (f Finding) Object() grants.Ref {
	return grants.Ref{Kind: f.Kind, Namespace: f.Namespace, Name: f.Name}
}

// Errorf starts an error finding. Whoever reports it fills in the object. Each argument that is a
// grants.Ref is added to Related.
func Errorf(reason Reason, format string, args ...any) *Finding {
	return &Finding{Severity: Error, Reason: reason, Message: fmt.Sprintf(format, args...), Related: refsIn(args)}
}

// Warningf starts a warning, as Errorf starts an error.
func Warningf(reason Reason, format string, args ...any) *Finding {
	return &Finding{Severity: Warning, Reason: reason, Message: fmt.Sprintf(format, args...), Related: refsIn(args)}
}

// Naming adds to Related the objects that the message was given as text.
func (f *Finding) Naming(refs ...grants.Ref) *Finding {
	f.Related = f.Related.With(refs...)
	return f
}

// SoLeftOut continues the message with ", so it is left out", and then with the rest.
func (f *Finding) SoLeftOut(rest string) *Finding {
	f.Message, f.Refusal = f.Message+", so it is left out"+rest, f.Message+rest
	return f
}

// At sets the field at fault. A nil finding stays nil.
func (f *Finding) At(field string) *Finding {
	if f != nil {
		f.Field = field
	}
	return f
}

// WithHint sets the hint.
func (f *Finding) WithHint(format string, args ...any) *Finding {
	f.Hint = fmt.Sprintf(format, args...)
	f.HintRelated = refsIn(args)
	return f
}

// Normalize orders findings by severity and object, and drops repeats.
func Normalize(list []Finding) []Finding {
	slices.SortFunc(list, compare)
	return slices.Compact(list)
}

func compare(a, b Finding) int {
	if a.Severity != b.Severity {
		return slices.Index(severityOrder, a.Severity) - slices.Index(severityOrder, b.Severity)
	}
	if byObject := cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)); byObject != 0 {
		return byObject
	}
	return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Field, b.Field),
		cmp.Compare(a.Message, b.Message), cmp.Compare(a.Hint, b.Hint), cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
}

// Any reports whether the list holds a finding as grave as threshold.
func Any(list []Finding, threshold Severity) bool {
	return slices.ContainsFunc(list, func(f Finding) bool { return f.Severity.AtLeast(threshold) })
}
