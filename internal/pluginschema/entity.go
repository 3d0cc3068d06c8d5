package pluginschema

import (
	"slices"
	"strings"

	"github.com/samber/lo"
)

// entityCheck is a rule about several fields of a record. One member is set, or none for a Lua function.
type entityCheck struct {
	AtLeastOneOf          list[string] `json:"at_least_one_of"`
	OnlyOneOf             list[string] `json:"only_one_of"`
	Distinct              list[string] `json:"distinct"`
	MutuallyRequired      list[string] `json:"mutually_required"`
	MutuallyExclusive     list[string] `json:"mutually_exclusive"`
	MutuallyExclusiveSets struct {
		Set1 list[string] `json:"set1"`
		Set2 list[string] `json:"set2"`
	} `json:"mutually_exclusive_sets"`
	Conditional             *conditional `json:"conditional"`
	ConditionalAtLeastOneOf *conditional `json:"conditional_at_least_one_of"`
}

type conditional struct {
	IfField          string       `json:"if_field"`
	IfMatch          field        `json:"if_match"`
	ThenField        string       `json:"then_field"`
	ThenMatch        field        `json:"then_match"`
	ThenAtLeastOneOf list[string] `json:"then_at_least_one_of"`
	ElseMatch        *field       `json:"else_match"`
	ElseAtLeastOneOf list[string] `json:"else_then_at_least_one_of"`
}

// record is a completed record with its description. Names in it may be dotted paths.
type record struct {
	field   *field
	members map[string]value
}

// get returns a member. reached is false if a record on the way to it is null. A vault reference is opaque.
func (r record) get(name string) (v value, reached bool) {
	f, v := r.field, value(r.members)
	for part := range strings.SplitSeq(name, ".") {
		if v == nil {
			return nil, false
		}
		members, _ := v.(map[string]value)
		var known bool
		if v, known = members[part]; !known || f.Fields.byName[part] == nil {
			return opaque{}, true
		}
		f = f.Fields.byName[part]
	}
	if f.takesAsReference(v) {
		return opaque{}, true
	}
	return v, true
}

// filled returns the values of the named members that are not empty.
func (r record) filled(names []string) []value {
	return lo.FilterMap(names, func(name string, _ int) (value, bool) {
		v, _ := r.get(name)
		return v, !isEmpty(v)
	})
}

// decidable reports whether Kong runs a check on these members, and whether we can tell its outcome.
func (r record) decidable(names ...string) bool {
	return !slices.Contains(r.filled(names), value(opaque{})) && slices.ContainsFunc(names, func(name string) bool {
		_, reached := r.get(name)
		return reached
	})
}

func (c *checker) checkEntity(f *field, members map[string]value) {
	r := record{f, members}
	for _, check := range f.EntityChecks {
		count := func(names []string) int { return len(r.filled(names)) }
		sets := check.MutuallyExclusiveSets
		names := slices.Concat(check.AtLeastOneOf, check.OnlyOneOf, check.Distinct, check.MutuallyRequired, check.MutuallyExclusive, sets.Set1, sets.Set2)
		switch {
		case check.Conditional != nil:
			c.checkConditional(r, check.Conditional)
		case check.ConditionalAtLeastOneOf != nil:
			c.checkConditionalAtLeastOneOf(r, check.ConditionalAtLeastOneOf)
		case check.AtLeastOneOf != nil && count(names) == 0:
			c.failTogether(names, "at least one of %s must be set")
		case !r.decidable(names...):
		case check.OnlyOneOf != nil && count(names) != 1:
			c.failTogether(names, "exactly one of %s must be set")
		case check.MutuallyExclusive != nil && count(names) > 1:
			c.failTogether(names, "at most one of %s may be set")
		case check.MutuallyRequired != nil && count(names) > 0 && count(names) < len(names):
			c.failTogether(names, "all or none of %s must be set")
		case check.Distinct != nil && len(lo.FindDuplicates(lo.Filter(r.filled(names), func(v value, _ int) bool { return isScalar(v) }))) > 0:
			c.failTogether(names, "the values of %s must differ")
		case count(sets.Set1) > 0 && count(sets.Set2) > 0:
			c.failTogether(sets.Set1, "%s cannot be set together with "+c.qualified(sets.Set2))
		}
	}
}

// holds reports whether a member is certain to meet a condition, or certain not to.
func (r record) holds(name string, condition *field) (yes, no bool) {
	v, reached := r.get(name)
	if !reached || condition == nil {
		return false, false
	}
	problem, certain := condition.violation(v)
	// A condition may also describe the parts of a value, which violation does not look at.
	whole := condition.Elements == nil && condition.Keys == nil && condition.Values == nil && condition.Fields.names == nil
	return problem == "" && certain && whole, problem != ""
}

func (c *checker) checkConditional(r record, check *conditional) {
	if yes, _ := r.holds(check.IfField, &check.IfMatch); !yes || !r.decidable(check.IfField, check.ThenField) {
		return
	}
	v, _ := r.get(check.ThenField)
	if problem, _ := check.ThenMatch.violation(v); problem != "" {
		c.failTogether([]string{check.ThenField}, "%s "+problem+", given the value of "+c.qualified([]string{check.IfField}))
	}
}

func (c *checker) checkConditionalAtLeastOneOf(r record, check *conditional) {
	var names []string
	yes, no := r.holds(check.IfField, &check.IfMatch)
	if otherwise, _ := r.holds(check.IfField, check.ElseMatch); yes {
		names = check.ThenAtLeastOneOf
	} else if no && otherwise {
		names = check.ElseAtLeastOneOf
	}
	if len(names) > 0 && len(r.filled(names)) == 0 && r.decidable(slices.Concat([]string{check.IfField}, check.ThenAtLeastOneOf, check.ElseAtLeastOneOf)...) {
		sentence := "%s must be set, given the value of " + c.qualified([]string{check.IfField})
		if len(names) > 1 {
			sentence = "at least one of " + sentence
		}
		c.failTogether(names, sentence)
	}
}

// failTogether reports a fault at the first of the named members. Their paths replace the sentence's %s.
func (c *checker) failTogether(names []string, sentence string) {
	if len(names) > 0 && len(c.faults) < maxFaults {
		c.faults = append(c.faults, Fault{Field: c.qualified(names[:1]), Message: strings.Replace(sentence, "%s", c.qualified(names), 1)})
	}
}

func (c *checker) qualified(names []string) string {
	prefix, _ := c.describePath()
	return strings.Join(lo.Map(names, func(name string, _ int) string { return strings.TrimPrefix(prefix+"."+name, ".") }), ", ")
}
