package controller

import (
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/controller/status"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// input is what a translation is made from, and is kept to make it again without what Kong rejects.
type input struct {
	// serial orders translations.
	serial  int
	options translator.Options
	entries []*store.Entry
}

// translation is one result on its way to the nodes of a target.
type translation struct {
	input
	// setAside is a copy, and effective has the options that would give the same result again.
	setAside  rejection.SetAside
	effective translator.Options
	report    status.Report
	config    *rollout.Config
}

// translate takes a store that holds in.entries. previous may be nil.
func (in input) translate(objects *store.Store, setAside *rejection.SetAside, find status.Finder, previous *rollout.Config) *translation {
	options := setAside.Exclude(in.options, objects)
	result := translator.Translate(objects, options)
	options.Accepted = result.Memory
	return &translation{in, setAside.Clone(), options, status.NewReport(result, find), previous.Next(result.State)}
}

// finder looks in the entries, for a goroutine that may not ask the mirror.
func (in input) finder() status.Finder {
	byName := lo.KeyBy(in.entries, func(entry *store.Entry) [3]string { return [3]string{entry.Kind, entry.Namespace, entry.Name} })
	return func(kind, namespace, name string) *store.Entry { return byName[[3]string{kind, namespace, name}] }
}
