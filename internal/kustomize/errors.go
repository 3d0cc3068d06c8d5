package kustomize

import "regexp"

var unknownField = regexp.MustCompile(`unknown field "([\w.-]+)"`)

// safeMessages match the parts of kustomize's errors that name only objects and fields. The rest may
// quote a generator's literals or a patch, and so a value of a Secret.
var safeMessages = []*regexp.Regexp{
	unknownField,
	regexp.MustCompile(`cannot unmarshal \w+ into Go struct field [\w.]+`),
	regexp.MustCompile(`may not add resource with an already registered id: \S+`),
	regexp.MustCompile(`no matches for Id [^\s;]+`),
	regexp.MustCompile(`namespace transformation produces ID conflict`),
	regexp.MustCompile(`\w+ operation does not apply: doc is missing (path|key): "?[\w./~-]+"?`),
	regexp.MustCompile(`resource with name \S+ does not match a config`),
	regexp.MustCompile(`cycle detected`),
	regexp.MustCompile(`expected kind (!= )?'Component'`),
	regexp.MustCompile(`(kind|apiVersion for \w+) should be [\w./ ]+`),
	regexp.MustCompile(`Found multiple kustomization files`),
	regexp.MustCompile(`missing (metadata\.name|kind|apiVersion)`),
	regexp.MustCompile(`mapping key "[\w./-]+" already defined`),
	regexp.MustCompile(`(behavior must be|does not exist; cannot) merge or replace`),
	regexp.MustCompile(`unable to parse SM or JSON patch`),
}

func describe(err error) string {
	for _, safe := range safeMessages {
		if message := safe.FindString(err.Error()); message != "" {
			return "kustomize cannot build it: " + message
		}
	}
	return `kustomize cannot build it: run "kubectl kustomize" on the folder to see why`
}
