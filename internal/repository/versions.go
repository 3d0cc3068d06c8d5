package repository

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Version is the input on one side of a change. Root is the folder that was read, if it was only one.
type Version struct {
	*Repository
	Root string
}

// Comparison is one cluster before and after a change.
type Comparison struct {
	// Name lists the overlays that set it apart from the others, by their folders below the root. It is "" if the input is one environment.
	Name     string
	Old, New *Environment
}

// mostNamed is how many overlays a Comparison's name lists.
const mostNamed = 3

// Compare pairs the environments of two versions of a repository. An overlay is compared along with
// all that may be deployed beside it, since a global plugin bears on routes that do not refer to it.
func Compare(old, changed Version) (all []Comparison, err error) {
	add := func(name string, old, changed *Repository) {
		c := Comparison{Name: name}
		if c.Old, err = old.Whole(); err == nil {
			c.New, err = changed.Whole()
		}
		all = append(all, c)
	}
	if old.Root == "" || changed.Root == "" || old.rivalOverlays() == nil && changed.rivalOverlays() == nil {
		add("", old.Repository, changed.Repository)
		return all, err
	}
	// Both sides get the same overlays, so that a new one is not compared with its sibling.
	resources, users := map[string][]string{}, map[string]int{}
	for _, version := range []Version{old, changed} {
		for _, o := range version.overlays {
			name, paths := version.nameOf(o), o.realResources()
			resources[name] = append(resources[name], paths...)
			for _, path := range paths {
				users[path]++
			}
		}
	}
	// An overlay with no alternative is in every cluster.
	alternatives := slices.DeleteFunc(slices.Sorted(maps.Keys(resources)), func(name string) bool {
		return !slices.ContainsFunc(resources[name], func(path string) bool { return users[path] > 1 })
	})
	var compared []map[string]bool
	for _, name := range alternatives {
		cluster := deployedWith(name, resources)
		if slices.ContainsFunc(compared, func(other map[string]bool) bool { return maps.Equal(cluster, other) }) {
			continue
		}
		compared = append(compared, cluster)
		members := slices.DeleteFunc(slices.Clone(alternatives), func(other string) bool { return !cluster[other] })
		if len(members) > mostNamed {
			members = []string{name, fmt.Sprintf("%d more", len(members)-1)}
		}
		if add(strings.Join(members, " + "), old.only(cluster), changed.only(cluster)); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// deployedWith returns an overlay and, of each other set of alternatives, the one with the most similar path.
func deployedWith(name string, resources map[string][]string) map[string]bool {
	others := slices.Sorted(maps.Keys(resources))
	slices.SortStableFunc(others, func(a, b string) int { return cmp.Compare(sharedWords(name, b), sharedWords(name, a)) })
	chosen, taken := map[string]bool{}, map[string]bool{}
	for _, other := range append([]string{name}, others...) {
		if !slices.ContainsFunc(resources[other], func(path string) bool { return taken[path] }) {
			chosen[other] = true
			for _, path := range resources[other] {
				taken[path] = true
			}
		}
	}
	return chosen
}

func (v Version) nameOf(o *overlay) string {
	name, _ := filepath.Rel(v.Root, o.Folder) // The folder was found from the root.
	return name
}

func (v Version) only(names map[string]bool) *Repository {
	part := *v.Repository
	part.overlays = slices.DeleteFunc(slices.Clone(v.overlays), func(o *overlay) bool { return !names[v.nameOf(o)] })
	return &part
}
