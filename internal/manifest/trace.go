package manifest

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/limits"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// SourceComment starts the line with which Helm names the template of a document.
const SourceComment = "# Source: "

// originAnnotation is how kustomize names the file of an object, under "buildMetadata: [originAnnotations]".
const originAnnotation = "config.kubernetes.io/origin"

// Sources finds the file that a rendered object names as its source, followed by the patches that
// may have changed the object, in the order in which they apply. It returns nil if it finds none.
type Sources func(rendered, source string) []*File

// Trace moves the findings that Locate placed in rendered text to the files which that was made from.
func (s *Set) Trace(list []findings.Finding, sources Sources) {
	t := tracer{objects: map[*File][]writtenObject{}, comments: map[*chunk][]string{}, finder: fieldFinder{}}
	for i, at := range s.originsOf(list) {
		if at.chunk == nil {
			continue
		}
		if source := t.sourceOf(at); source != "" {
			if files := sources(at.chunk.file, source); len(files) > 0 {
				place := t.placeIn(files, &list[i])
				list[i].File, list[i].Line = place.File, place.Line
			}
		}
	}
}

// tracer parses each file once, however many findings lead to it.
type tracer struct {
	objects map[*File][]writtenObject
	// comments has, for each line of a chunk, the source of its document.
	comments map[*chunk][]string
	finder   fieldFinder
}

type writtenObject struct {
	kind, name string
	node       *yaml.Node
}

func (t tracer) sourceOf(at origin) string {
	var annotated struct{ Path, Repo string }
	if yaml.Unmarshal([]byte(at.entry.Annotations()[originAnnotation]), &annotated) == nil && annotated.Path != "" && annotated.Repo == "" {
		return annotated.Path
	}
	if comments := lazy.Get(t.comments, at.chunk, func() []string { return sourceComments(at.chunk.text) }); at.line <= len(comments) {
		return comments[at.line-1]
	}
	return ""
}

func sourceComments(text []byte) (byLine []string) {
	if !bytes.Contains(text, []byte(SourceComment)) {
		return nil
	}
	source := ""
	for line := range strings.Lines(string(text)) {
		if path, found := strings.CutPrefix(line, SourceComment); found && source == "" {
			source = strings.TrimSpace(path)
		} else if strings.HasPrefix(line, "---") {
			source = ""
		}
		byLine = append(byLine, source)
	}
	return byLine
}

// placeIn returns the line in the last of the files that has the most of the finding's field.
func (t tracer) placeIn(files []*File, f *findings.Finding) Place {
	// A kustomization may add to both ends of a name.
	var original writtenObject
	for _, object := range t.objectsIn(files[0]) {
		if object.kind == f.Kind && strings.Contains(f.Name, object.name) && len(object.name) > len(original.name) {
			original = object
		}
	}
	if original.node == nil {
		return Place{files[0].Name, lineInTemplate(files[0].Text, f)}
	}
	best, in := t.finder.find(original.node, f.Field), files[0]
	for _, file := range files[1:] {
		for _, patch := range t.objectsIn(file) {
			if patch.kind != f.Kind || !strings.Contains(f.Name, patch.name) || !strings.Contains(patch.name, original.name) {
				continue
			}
			// Every patch has the first step of most paths, such as metadata or spec.
			if reached := t.finder.find(patch.node, f.Field); reached.steps >= max(best.steps, min(stepsOf(f.Field), 2), 1) {
				best, in = reached, file
			}
		}
	}
	return Place{in.Name, best.line}
}

func stepsOf(path string) (steps int) {
	for ; path != ""; steps++ {
		_, path = cutStep(path)
	}
	return steps
}

// objectsIn returns the objects of a file up to its first fault, of which a template has many.
func (t tracer) objectsIn(file *File) []writtenObject {
	return lazy.Get(t.objects, file, func() (objects []writtenObject) {
		aliases := limits.Expansion{Limit: limits.AliasBytes}
		for parser, fits := yaml.NewDecoder(bytes.NewReader(file.Text)), limits.CheckSize(file.Text) == nil; ; {
			var document yaml.Node
			if !fits || parser.Decode(&document) != nil {
				return objects
			}
			root := document.Content[0]
			if _, err := aliases.Check(root); err != nil {
				return objects
			}
			for _, node := range append(named(members(nil, root), "items").items(), root) {
				objects = append(objects, writtenObject{textAt(node, "kind"), textAt(node, "metadata.name"), node})
			}
		}
	})
}

var keyLine = regexp.MustCompile(`^[\s-]*["']?([^\s"':]+)`)

// lineInTemplate looks for the keys of a finding's field, one after the other, in a document of its kind.
func lineInTemplate(text []byte, f *findings.Finding) int {
	line := 0
	for _, outline := range Outlines(text) {
		if outline.MayBe(store.Ref{Kind: f.Kind, Name: f.Name}) && (line == 0 || outline.Name != "") {
			line = outline.Line
		}
	}
	if line == 0 {
		return 1
	}
	lines := strings.Split(string(text), "\n")
	for path := f.Field; path != ""; {
		var key string
		key, path = cutStep(path)
		for i := line; i < len(lines) && !strings.HasPrefix(lines[i], "---"); i++ {
			if found := keyLine.FindStringSubmatch(lines[i]); found != nil && found[1] == key {
				line = i + 1
				break
			}
		}
	}
	return line
}
