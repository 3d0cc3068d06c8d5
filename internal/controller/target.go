package controller

import (
	"cmp"
	"errors"
	"reflect"
	"time"

	"github.com/kongrant/kongrant/internal/cluster"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/store"
)

// target is one kind of Kong, with all that its translations depend on besides the cluster. Its nodes share
// each translation. There is more than one target during an upgrade of Kong.
type target struct {
	info  adminapi.Info
	nodes map[*kongNode]bool

	setAside rejection.SetAside
	// memory comes from the translation numbered memorySerial, or from a running node.
	memory       kongstate.Memory
	memorySerial int
	recovered    bool
	// mergedSerial numbers the last translation made before a running node added to memory.
	mergedSerial int
	// term is the leadership under which memory was gathered, if any.
	term *term

	latest *translation
	stale  bool
	// took is how long latest took to make. due is set while the next is put off.
	took time.Duration
	due  time.Time
}

// sameTarget reports whether two nodes take the same configuration.
func sameTarget(a, b adminapi.Info) bool {
	return a.Version == b.Version && reflect.DeepEqual(a.Target, b.Target)
}

// translate makes the target's next translation, and offers that to each of its nodes.
func (t *target) translate(mirror *cluster.Mirror, in input) error {
	if mirror.Unlisted(store.KongClusterPlugins.Kind) && t.runsClusterPlugins() {
		return errors.New("a Kong node runs KongClusterPlugins, which would be lost because the role cannot list them")
	}
	// A pusher keeps a result without its broken global plugins from a node that is not serving yet.
	in.options.Kong, in.options.Schemas, in.options.ServeWithoutBrokenGlobals = t.info.Target, t.info.Schemas, true
	lastGood := in.options.Accepted.Settings
	in.options.Accepted = t.memory
	in.options.Accepted.Settings = lastGood
	in.options.Now = time.Now()
	previous := lo.FromPtr(t.latest).config
	var next *translation
	mirror.Read(func(objects *store.Store) {
		next = in.translate(objects, &t.setAside, previous)
	})
	if err := next.report.Check(); err != nil {
		return err
	}
	t.stale, t.latest = false, next
	for node := range t.nodes {
		node.offer(next)
	}
	if previous != nil {
		previous.Supersede()
	}
	return nil
}

// join adds a node, or takes in what is new about a node. serial numbers the last translation.
func (t *target) join(node *kongNode, info nodeInfo, serial int) {
	t.nodes[node] = true
	if info.standby || info.term != nil && t.term != nil && info.term != t.term {
		// Another replica is or may have been in charge, so this replica's memory is out of date.
		t.memory, t.recovered = kongstate.Memory{}, false
	}
	t.term = cmp.Or(info.term, t.term)
	if info.running != nil {
		t.mergeRunning(*info.running, serial)
	}
	if !t.stale {
		node.offer(t.latest)
	}
}

func (t *target) hasNodes() bool { return len(t.nodes) > 0 }

// workingClient returns that of a node which works, or nil. A replica on standby has such nodes too.
func (t *target) workingClient() *adminapi.Client {
	for node := range t.nodes {
		if node.failure == nil || node.standby {
			return node.kong.Client
		}
	}
	return nil
}

// accept records that a node runs a translation.
func (t *target) accept(accepted *translation) {
	if accepted.serial > t.memorySerial {
		if was, now := lo.FromPtr(t.memory.License).Payload, lo.FromPtr(accepted.report.State.License).Payload; now != nil && *now != lo.FromPtr(was) {
			// Kong may have refused objects only for want of this license.
			t.setAside, t.stale = rejection.SetAside{}, t.stale || t.setAside.Len() > 0
		}
		t.memory, t.memorySerial = accepted.report.Memory, accepted.serial
		t.stale = t.setAside.ReleaseWhatFits(accepted.config) || t.stale
	}
}

// isAffectedBy reports whether the entry's coming or going could change the target's configuration.
func (t *target) isAffectedBy(entry *store.Entry) bool {
	// A translation does not read the Secrets of an object that is set aside, but they may be the cause.
	return t.latest == nil || t.setAside.Len() > 0 && entry.Type == store.Secrets.Kind || t.latest.report.Reads.Concern(entry)
}

// dependsOnTime reports whether a rejection may lapse or a CA certificate expire.
func (t *target) dependsOnTime() bool {
	return t.setAside.Len() > 0 || t.latest != nil && len(t.latest.report.State.CACertificates) > 0
}

func (t *target) runsClusterPlugins() bool {
	return lo.SomeBy(lo.Keys(t.memory.Plugins), func(ref store.Ref) bool { return ref.Kind == store.KongClusterPlugins.Kind.Kind })
}

func (t *target) runsLastAcceptedVersions() bool {
	return lo.SomeBy(lo.Values(t.memory.Plugins), func(plugin *kongstate.Plugin) bool { return plugin.Outdated })
}

// mergeRunning takes in what a running node has accepted. The first such node says who holds the
// shared names; any can supply a version of a plugin that has none.
func (t *target) mergeRunning(running kongstate.Memory, serial int) {
	plugins := lo.Assign(running.Plugins, t.memory.Plugins)
	if !t.recovered {
		t.memory = running
	} else if len(plugins) == len(t.memory.Plugins) {
		return
	}
	t.memory.Plugins = plugins
	t.memorySerial, t.mergedSerial = serial, serial
	t.recovered, t.stale = true, true
}

// reject keeps what Kong refused in a translation of objects out of the translations to come.
func (t *target) reject(refusal *rejection.Error, objects *store.Store) {
	t.stale = t.setAside.Add(refusal.Confirmed(), objects) || t.stale
}
