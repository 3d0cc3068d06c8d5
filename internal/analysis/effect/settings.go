package effect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

// Hidden stands for a value that may be secret.
const Hidden = "(hidden)"

// Setting is one field of a plugin's config. Value is JSON, or Hidden.
type Setting struct {
	Field string `json:"field"`
	Value string `json:"value"`
}

// Edit is a field that differs between two plugins. A side that lacks the field is "".
type Edit struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// Settings lists a plugin's config, fit to be shown.
func Settings(plugin *kongstate.Plugin) []Setting {
	return lo.Map(Edits(&kongstate.Plugin{}, plugin), func(edit Edit, _ int) Setting { return Setting{edit.Field, edit.To} })
}

// Edits compares two configs. What either takes from a Secret is hidden on both sides, because a
// value that moved into a Secret is the one that it was before.
func Edits(before, after *kongstate.Plugin) (edits []Edit) {
	secretPaths := slices.Concat(before.SecretPaths, after.SecretPaths)
	from, to := fields{}, fields{}
	from.add("", before.Config, secretPaths)
	to.add("", after.Config, secretPaths)
	for _, pointer := range slices.Sorted(maps.Keys(lo.Assign(from, to))) {
		if string(from[pointer]) != string(to[pointer]) {
			field := "config" + strings.Join(lo.Map(slices.Collect(pointer.Tokens()), func(name string, _ int) string { return "." + name }), "")
			edits = append(edits, Edit{strings.TrimPrefix(field, "config."), show(pointer, from[pointer], secretPaths), show(pointer, to[pointer], secretPaths)})
		}
	}
	return edits
}

// fields holds the leaves of a config. A list is a leaf, and so is what came from a Secret.
type fields map[jsontext.Pointer]jsontext.Value

func (f fields) add(pointer jsontext.Pointer, value jsontext.Value, secretPaths []string) {
	var members map[string]jsontext.Value
	if value.Kind() == '{' && !slices.Contains(secretPaths, string(pointer)) && json.Unmarshal(value, &members) == nil {
		for name, member := range members {
			f.add(pointer.AppendToken(name), member, secretPaths)
		}
	} else if len(value) > 0 {
		f[pointer] = value
	}
}

var (
	// Text can hold a key under any name (a header, a URL, Lua code), so only these fields show theirs.
	plainText = regexp.MustCompile(`^/(allow|deny|anonymous|algorithms?|claims_to_verify|content_type|enforce_headers|exposed_headers|generator|` +
		`hash_fallback|hash_on|header_name|host_header|path_handling|protocol|` +
		`identifier|key_claim_name|key_names|limit_by|methods|origins|policy|realm|scopes|size_unit|strategy|window_type|remove/\w+)$`)
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key$|credential|auth|salt|pin$|/headers/`)
	// numeric matches a number, a boolean, null, or a list of those.
	numeric = regexp.MustCompile(`^[^"]*$`)
)

func show(pointer jsontext.Pointer, value jsontext.Value, secretPaths []string) string {
	fromSecret := slices.ContainsFunc(secretPaths, func(path string) bool { return pointer.Contains(jsontext.Pointer(path)) })
	isFlag := value.Kind() == 't' || value.Kind() == 'f'
	switch {
	case len(value) == 0:
		return ""
	case !fromSecret && (isFlag || plainText.MatchString(string(pointer)) || numeric.Match(value) && !secretName.MatchString(string(pointer))):
		return string(value)
	}
	return Hidden
}
