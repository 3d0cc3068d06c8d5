package manifest

import (
	"regexp"
	"strings"

	"github.com/kongrant/kongrant/internal/store"
)

// This file guesses at text that cannot be parsed, such as a template. No guess reaches a configuration.

// Outline is what a document seems to define. A field that a template fills in is "".
type Outline struct {
	Kind, Name string
	// Line is that of the kind.
	Line int
}

var (
	headerLine  = regexp.MustCompile(`^([ \t{,-]*)"?(apiVersion|kind|metadata|name)"?[ \t]*:[ \t]*["']?([^"'#,\r\n]*)`)
	versionForm = regexp.MustCompile(`(^|/)v\d|^[{$]|^ENC\[`)
	plainName   = regexp.MustCompile(`^[\w.-]+$`)
	flowHeader  = regexp.MustCompile(`\bapiVersion"?\s*:.*\bkind"?\s*:\s*"?(\w+)|\bkind"?\s*:\s*"?(\w+).*\bapiVersion"?\s*:`)
)

// Outlines returns the documents of a text that look like Kubernetes objects.
func Outlines(text []byte) (outlines []Outline) {
	for _, document := range split("", text, 1) {
		if outline, found := outlineOf(string(document.text)); found {
			outline.Line += document.linesBefore
			outlines = append(outlines, outline)
		}
	}
	return outlines
}

func outlineOf(document string) (outline Outline, found bool) {
	var hasVersion, hasMetadata, hasName bool
	number := 0
	for line := range strings.Lines(document) {
		number++
		if flow := flowHeader.FindStringSubmatch(line); flow != nil && outline.Line == 0 && strings.HasPrefix(strings.TrimLeft(line, " -["), "{") {
			return Outline{Kind: flow[1] + flow[2], Line: number}, true
		}
		parts := headerLine.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		// JSON is indented even at its top level.
		nested := len(parts[1]) > len("- ") && !strings.Contains(line, `"`+parts[2])
		switch key, value := parts[2], plainName.FindString(strings.TrimSpace(parts[3])); {
		case nested && key != "name":
		case key == "apiVersion":
			hasVersion = hasVersion || versionForm.MatchString(parts[3])
		case key == "metadata":
			hasMetadata = true
		case key == "kind" && outline.Line == 0:
			outline.Kind, outline.Line = value, number
		case key == "name" && hasMetadata && !hasName:
			outline.Name, hasName = value, true
		}
	}
	return outline, outline.Line > 0 && (hasVersion || hasMetadata && readsKindOrVersion(outline.Kind, ""))
}

// MayBe reports whether the document could define an object.
func (o Outline) MayBe(object store.Ref) bool {
	return o.Kind == object.Kind && (o.Name == "" || object.Name == "" || o.Name == object.Name)
}
