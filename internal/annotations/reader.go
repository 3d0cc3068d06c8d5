package annotations

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/pkg/findings"
)

// reader parses annotation values. A bad value reads as absent and leaves a problem.
type reader struct {
	values   map[string]string
	problems []*findings.Finding
}

func (r *reader) fail(key, format string, args ...any) {
	r.problems = append(r.problems, findings.Errorf(findings.InvalidAnnotation, "%s: %s", key, fmt.Sprintf(format, args...)).At(field(key)))
}

func (r *reader) text(key string) string { return strings.TrimSpace(r.values[key]) }

func (r *reader) checked(key string, valid func(string) bool, want string) *string {
	value := r.text(key)
	if value == "" {
		return nil
	}
	if !valid(value) {
		r.fail(key, "%q is not %s", value, want)
		return nil
	}
	return &value
}

func (r *reader) oneOf(key string, allowed ...string) *string {
	value := r.checked(key, func(v string) bool { return slices.Contains(allowed, strings.ToLower(v)) }, "one of "+strings.Join(allowed, ", "))
	if value == nil {
		return nil
	}
	return new(strings.ToLower(*value))
}

func (r *reader) someOf(key string, allowed ...string) []string {
	return r.list(key, strings.ToLower, func(v string) bool { return slices.Contains(allowed, v) }, "one of "+strings.Join(allowed, ", "))
}

func (r *reader) flag(key string) *bool {
	if value := r.oneOf(key, "true", "false"); value != nil {
		return new(*value == "true")
	}
	return nil
}

func (r *reader) number(key string, least, most int) *int {
	text := r.text(key)
	if text == "" {
		return nil
	}
	value, err := strconv.Atoi(text)
	if err != nil || value < least || value > most {
		r.fail(key, "%q is not a whole number from %d to %d", text, least, most)
		return nil
	}
	return &value
}

// list reads a comma-separated value, all or nothing, with each entry in its canonical case.
func (r *reader) list(key string, canonical func(string) string, valid func(string) bool, want string) []string {
	entries := split(canonical(r.values[key]), ",")
	for _, entry := range entries {
		if !valid(entry) {
			r.fail(key, "%q is not %s", entry, want)
			return nil
		}
	}
	return entries
}

// split cuts a list. White space, empty entries and repeats mean nothing.
func split(text, separator string) []string {
	var entries []string
	for entry := range strings.SplitSeq(text, separator) {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	if len(entries) > 1 {
		return lo.Uniq(entries)
	}
	return entries
}
