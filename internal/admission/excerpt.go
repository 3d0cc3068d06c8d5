package admission

import (
	"slices"

	"github.com/kongrant/kongrant/internal/annotations"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
	"github.com/kongrant/kongrant/pkg/findings"
	"github.com/kongrant/kongrant/pkg/grants"
)

// excerpt is the part of the cluster that bears on one object, the subject. Translating it costs
// the same in a cluster of any size, and gives the subject the findings that the whole would.
type excerpt struct {
	cluster Cluster
	subject store.Ref
	objects *store.Store
	// sought holds every other object that was looked for, found or not.
	sought map[store.Ref]bool
	// pending holds what was found and is not in objects yet.
	pending []*store.Entry
	// holders holds the objects whose names or matches the subject must not take.
	holders map[store.Ref]bool
}

// newExcerpt starts from entries, which hold the subject unless it is being deleted.
func newExcerpt(cluster Cluster, subject store.Ref, entries ...*store.Entry) *excerpt {
	e := &excerpt{
		cluster: cluster, subject: subject, objects: store.New(entries...),
		sought: map[store.Ref]bool{}, holders: map[store.Ref]bool{},
	}
	for _, kind := range []*store.Kind{store.IngressClasses.Kind, store.GatewayClasses.Kind} {
		for _, class := range kind.Listed(cluster.Objects.Snapshot()) {
			e.seek(class.Ref)
		}
	}
	if policy := cluster.Result.Memory.Settings.Policy; policy != nil && len(policy.Require) > 0 {
		e.seekUnnamedPlugins()
	}
	return e
}

// seekUnnamedPlugins brings in what can give a route a required plugin that the route does not name.
func (e *excerpt) seekUnnamedPlugins() {
	snapshot := e.cluster.Objects.Snapshot()
	for plugin := range store.KongClusterPlugins.All(snapshot) {
		if annotations.IsGlobal(plugin.Value.Labels) {
			e.seek(plugin.Ref)
		}
	}
	for binding := range store.KongPluginBindings.All(snapshot) {
		if binding.Namespace == e.subject.Namespace || slices.Contains(e.cluster.Options.Operator.GlobalBindingNamespaces, binding.Namespace) {
			e.seek(binding.Ref)
		}
	}
}

func (e *excerpt) seek(ref store.Ref) {
	if ref == e.subject || e.sought[ref] {
		return
	}
	e.sought[ref] = true
	if entry := e.cluster.Objects.Get(ref); entry != nil {
		e.pending = append(e.pending, entry)
	}
}

// translate repeats the translation until it asks for nothing more that the cluster has.
func (e *excerpt) translate() *translator.Result {
	options := e.cluster.Options
	options.Accepted = e.cluster.Result.Memory
	options.Rejected = nil    // They concern stored versions.
	options.ForeignCAs = true // A credential names one by its id, which leads to no object.
	for {
		for _, entry := range e.pending {
			e.objects.Put(entry)
		}
		e.pending = nil
		result := translator.Translate(e.objects, options)
		for _, ref := range result.Reads.Missed {
			e.seek(ref)
		}
		e.seekReferences(result)
		e.seekHolders(result)
		e.seekNamed(result)
		if len(e.pending) == 0 {
			return result
		}
	}
}

func (e *excerpt) seekReferences(result *translator.Result) {
	index := e.cluster.Objects.Snapshot().GrantIndex()
	for _, row := range result.References {
		if row.Denied() {
			for _, grant := range index.Naming(grants.Reference{From: row.From.Ref, To: row.To}) {
				e.seek(grant.Ref)
				e.seek(row.To) // A grant may depend on the plugin's type.
			}
		}
		if row.From.Ref == e.subject && row.Plugin != nil && row.Grant != nil {
			traffic, caller := e.cluster.Result.Neighbours.PluginUsers(row.To, e.subject.Namespace)
			user := caller
			if isCaller(row.From) {
				user = traffic
			}
			if user != nil {
				e.seek(user.Ref)
			}
		}
	}
}

// seekNamed brings in the objects beside the subject that its findings name. A binding's targets
// are among those: the translator looks for them among entities, not in the store.
func (e *excerpt) seekNamed(result *translator.Result) {
	for _, finding := range about(e.subject, result) {
		for _, ref := range finding.Related.List() {
			if ref.Namespace != "" && ref.Namespace == e.subject.Namespace {
				e.seek(ref)
			}
		}
	}
}

func isCaller(object *store.Entry) bool {
	return object.Type == store.KongConsumers.Kind || object.Type == store.KongConsumerGroups.Kind
}

func (e *excerpt) seekHolders(result *translator.Result) {
	neighbours := e.cluster.Result.Neighbours
	for _, holder := range neighbours.NameHolders(e.subject, result.Neighbours) {
		e.holders[holder] = holder != e.subject
		e.seek(holder)
	}
	for _, holder := range neighbours.RouteHolders(e.subject, result.Neighbours) {
		// A team may put a route beside its own older one, and then delete that.
		e.holders[holder] = e.holders[holder] || holder.Namespace != e.subject.Namespace
		e.seek(holder)
		// It may share its host.
		for _, grant := range e.cluster.Objects.Snapshot().GrantIndex().Naming(grants.Reference{From: e.subject, To: holder}) {
			e.seek(grant.Ref)
		}
	}
}

// ownFaults are the reasons that a change to the object alone can put right. Any other error is
// only a warning here, as are those that Gateway API wants reported in a stored object's status.
var ownFaults = []findings.Reason{
	findings.EnterpriseOnly, findings.HostnameNotOwned, findings.InvalidAnnotation, findings.InvalidCertificate, findings.InvalidGrant,
	findings.InvalidObject, findings.InvalidPlugin, findings.InvalidReference, findings.UnsupportedValue,
	findings.NotTrusted, findings.PluginNotAllowed, findings.VaultNotAllowed,
}

// isFault tells what is wrong in the subject itself from what depends on the order of applying.
func (e *excerpt) isFault(finding findings.Finding) bool {
	if finding.Severity != findings.Error {
		return false
	}
	if finding.Reason == findings.Conflict {
		return anyIn(finding.HintRelated, e.holders)
	}
	// A finding that names another object, such as an absent Secret, can be cured there.
	return slices.Contains(ownFaults, finding.Reason) && !anyIn(finding.Related, e.sought)
}

func anyIn(refs findings.Refs, set map[store.Ref]bool) bool {
	return slices.ContainsFunc(refs.List(), func(ref store.Ref) bool { return set[ref] })
}
