package manifest

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kongrant/kongrant/internal/lazy"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Locate fills in the File and Line of the findings about this set's objects. The line is that of
// the finding's Field, else of its nearest parent that was written, else the object's first.
//
// Loading keeps no nodes, so Locate parses again, once each, the documents that findings point into.
func (s *Set) Locate(list []findings.Finding) {
	wanted := map[*chunk]map[spot][]*findings.Finding{}
	for i, at := range s.originsOf(list) {
		if at.chunk == nil {
			continue
		}
		list[i].File, list[i].Line = at.chunk.file, at.chunk.linesBefore+at.line
		if list[i].Field == "" {
			continue
		}
		bySpot := lazy.Map(wanted, at.chunk)
		bySpot[at.spot] = append(bySpot[at.spot], &list[i])
	}
	chunks := slices.Collect(maps.Keys(wanted))
	// An item may not parse by itself, and then the object's first line has to do.
	_ = inParallel(len(chunks), func(i int) error { return chunks[i].locate(wanted[chunks[i]]) })
}

// originsOf returns the origin of each finding's object, or the zero origin.
func (s *Set) originsOf(list []findings.Finding) []origin {
	type identity struct {
		store.Ref
		// An unsupported object may share the rest with a real one.
		unsupported bool
	}
	if len(list) == 0 {
		return nil
	}
	// Findings are usually far fewer than objects.
	all := make(map[identity]origin, len(list))
	for _, f := range list {
		all[identity{f.Object(), false}], all[identity{f.Object(), true}] = origin{}, origin{}
	}
	for i, entry := range s.Entries {
		if id := (identity{entry.WithoutGroup(), entry.IsUnsupported()}); lo.HasKey(all, id) {
			all[id] = s.origins[i]
		}
	}
	origins := make([]origin, len(list))
	for i, f := range list {
		unsupported := f.Reason == findings.UnsupportedKind
		origins[i] = cmp.Or(all[identity{f.Object(), unsupported}], all[identity{f.Object(), !unsupported}])
	}
	return origins
}

// locate sets the lines of the findings, which are listed by the spot of their object.
func (c *chunk) locate(bySpot map[spot][]*findings.Finding) error {
	lines := lo.MapToSlice(bySpot, func(at spot, _ []*findings.Finding) int { return at.line })
	slices.Sort(lines)
	documents := c.smallestParts()
	for i, document := range documents {
		first, _ := slices.BinarySearch(lines, document.linesBefore+1)
		if first == len(lines) || i+1 < len(documents) && lines[first] > documents[i+1].linesBefore {
			continue
		}
		at, finder := spot{}, fieldFinder{}
		err := document.documents(func(root *yaml.Node) error {
			if !c.holdsObjects(root) {
				return nil
			}
			return document.objects(root, c.implied, func(node *yaml.Node, _ schema.GroupVersionKind) error {
				at = at.next(document.linesBefore + node.Line)
				for _, finding := range bySpot[at] {
					finding.Line = c.linesBefore + document.linesBefore + finder.find(node, finding.Field).line
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// smallestParts returns the chunk's documents or items, with lines that count from the chunk's start.
func (c *chunk) smallestParts() []*chunk {
	whole := &chunk{file: c.file, text: c.text, form: c.form}
	switch c.form {
	case blockItems:
		return whole.pieces(blockSequence(c.text, 0, 1), c.form, c.implied)
	case commaItems:
		return []*chunk{whole}
	}
	return split(c.file, c.text, 1)
}

// fieldFinder indexes each mapping that it passes, since one object may have many findings.
type fieldFinder map[*yaml.Node]map[string]member

// reach is how far a path could be followed.
type reach struct{ line, steps int }

func (f fieldFinder) find(node *yaml.Node, path string) reach {
	line, steps := node.Line, 0
	for ; path != ""; steps++ {
		var name string
		name, path = cutStep(path)
		if node = target(node); node.Kind == yaml.SequenceNode {
			i, err := strconv.Atoi(name)
			if err != nil || i < 0 || i >= len(node.Content) {
				break
			}
			node, line = node.Content[i], node.Content[i].Line
			continue
		}
		m, found := lazy.Get(f, node, func() map[string]member { return lo.KeyBy(members(nil, node), func(m member) string { return m.name }) })[name]
		if !found {
			break
		}
		node, line = m.value, m.key.Line
	}
	return reach{line, steps}
}

// cutStep takes the first step off a path such as spec.rules[0].host or data[tls.crt].
func cutStep(path string) (name, rest string) {
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		name, rest, _ = strings.Cut(inner, "]")
		return name, rest
	}
	path = strings.TrimPrefix(path, ".")
	if end := strings.IndexAny(path, ".["); end >= 0 {
		return path[:end], path[end:]
	}
	return path, ""
}
