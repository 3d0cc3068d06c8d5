package kongstate

import (
	"cmp"
	"maps"
	"sync"

	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
)

// Result is everything that a translation decided.
type Result struct {
	State *KongState
	// Findings is ordered by severity and object.
	Findings []findings.Finding
	// References has a row for each plugin reference and each reference across namespaces.
	References []*Reference
	// Withheld holds the instances that their routes would have if they were not blocked.
	Withheld []*Instance
	// Plugins holds each KongPlugin and KongClusterPlugin that can run, whether or not anything uses it.
	Plugins map[store.Ref]*Plugin
	// Foreign holds the plugins that may be another controller's, and so get no status or Events:
	// nothing on this gateway uses them, or they name another class.
	Foreign map[*store.Entry]bool
	// Unfit is why no configuration can be made. State is then empty.
	Unfit error
	// BrokenGlobals lists the global plugins that should run and cannot.
	BrokenGlobals []*store.Entry
	// Memory goes into the next translation's Options once Kong has accepted State.
	Memory Memory
	Reads  store.Reads
	// Neighbours finds the objects that bear on one under review.
	Neighbours *Neighbours
}

// Builder gathers one KongState.
type Builder struct {
	Snapshot *store.Snapshot
	Options  Options
	Class    Class

	state      KongState
	findings   []findings.Finding
	references []*Reference
	memory     Memory
	matches    matchTable
	// abandoned holds the backends of the routes that were left out as unmatchable.
	abandoned   []*Service
	gaps        []*Route
	protections map[*Route]*protection

	plugins      map[*store.Entry]*Plugin
	usedPlugins  map[store.Ref]bool
	lists        pluginLists
	certificates map[digest]*Certificate
	authorities  map[*store.Entry]*CACertificate
	trusted      map[digest]*CACertificate
	owners       Ownership
	unfit        error

	declared declared
	// inControlPlane is set in a Fork.
	inControlPlane, pluginsCompiled bool
}

// NewBuilder starts a KongState with what services and routes may refer to.
func NewBuilder(snapshot *store.Snapshot, options Options) *Builder {
	options.IngressClass = cmp.Or(options.IngressClass, DefaultIngressClass)
	b := newBuilder(snapshot, options, readClass(snapshot, options.IngressClass))
	b.owners, b.unfit = b.readOwnership()
	b.memory.Ownership = b.owners
	b.reportDefects()
	b.addCACertificates()
	return b
}

func newBuilder(snapshot *store.Snapshot, options Options, class Class) *Builder {
	return &Builder{
		Snapshot: snapshot, Options: options, Class: class,
		memory:       Memory{Plugins: map[store.Ref]*Plugin{}, holders: map[NameKind]map[string]holder{}},
		plugins:      map[*store.Entry]*Plugin{},
		usedPlugins:  map[store.Ref]bool{},
		certificates: map[digest]*Certificate{},
		authorities:  map[*store.Entry]*CACertificate{},
		trusted:      map[digest]*CACertificate{},
	}
}

// Build finishes the state. The Builder cannot be used afterwards.
func (b *Builder) Build() *Result {
	awaitCallers := b.startCallers()
	// After a panic too, for the caller may then change the store.
	defer awaitCallers()
	b.compilePlugins()
	b.enforceOwnership()
	b.settleServices()
	b.settleUpstreams()
	b.fitHashing()
	b.settleRoutes()
	b.settleChosenIDs()
	b.settleCertificates()
	b.separatePools()
	awaitCallers()
	b.addVaults()

	related := b.getPluginRelations()
	table := newInstanceTable(b)
	brokenGlobals := b.addGlobals(table)
	b.addFilters(table)
	b.combine(related, table)
	b.addBindings(table)
	b.warnOfNarrowing(related, table)
	b.warnOfOverrides(table)
	b.warnOfGenerated(table)
	b.addScripts(table)
	b.blockRoutes(table, brokenGlobals)
	var withheld []*Instance
	b.state.Plugins, withheld = b.closeBlockedRoutes(table)
	b.rememberPlugins()
	foreign := b.settleForeignPlugins()
	if b.unfit != nil {
		b.state = KongState{}
	}
	return &Result{
		State: &b.state, Findings: findings.Normalize(b.findings), References: b.references, Withheld: withheld,
		Plugins: b.usablePlugins(), Foreign: foreign, Unfit: b.unfit, BrokenGlobals: brokenGlobals,
		Memory: b.memory, Reads: b.Snapshot.Reads(), Neighbours: b.neighbours(),
	}
}

// startCallers adds the consumers and their groups on another processor: they and the traffic know
// nothing of each other until plugins are attached.
func (b *Builder) startCallers() (await func()) {
	snapshot, mergeLookups := b.Snapshot.Branch()
	side := newBuilder(snapshot, b.Options, b.Class)
	side.declared.credentials, side.inControlPlane = b.declared.credentials, b.inControlPlane
	// A panic in this goroutine would end the process. OnceFunc raises it again in the one that awaits.
	work := sync.OnceFunc(func() { side.addConsumers(side.addConsumerGroups()) })
	go func() {
		defer func() { _ = recover() }()
		work()
	}()
	return sync.OnceFunc(func() {
		work()
		mergeLookups()
		b.state.Consumers, b.state.ConsumerGroups = side.state.Consumers, side.state.ConsumerGroups
		b.Join(&Result{Findings: side.findings, References: side.references})
		maps.Copy(b.memory.holders, side.memory.holders)
	})
}

// Report records a finding about an object and returns it, completed. A nil finding stays nil.
func (b *Builder) Report(object *store.Entry, finding *findings.Finding) *findings.Finding {
	if finding == nil {
		return nil
	}
	about := *finding
	about.Kind, about.Namespace, about.Name = object.Kind, object.Namespace, object.Name
	b.findings = append(b.findings, about)
	return &about
}

// ReportAll records findings about an object and returns the first, or nil.
func (b *Builder) ReportAll(object *store.Entry, list []*findings.Finding) (first *findings.Finding) {
	for _, finding := range list {
		first = cmp.Or(first, b.Report(object, finding))
	}
	return first
}
