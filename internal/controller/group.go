package controller

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rejection"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

// group is the gateways that can share a translation. There is more than one during an upgrade of Kong.
type group struct {
	info    adminapi.Info
	members map[*gateway]bool

	quarantine rejection.SetAside
	// memory comes from the translation numbered memorySerial, or from a running gateway.
	memory       kongstate.Memory
	memorySerial int
	recovered    bool
	// recalledSerial numbers the last translation made before a running gateway added to memory.
	recalledSerial int
	// term is the leadership under which memory was gathered, if any.
	term *term

	latest *translation
	stale  bool
}

// alike reports whether two gateways take the same configuration.
func alike(a, b adminapi.Info) bool {
	return a.Version == b.Version && reflect.DeepEqual(a.Target, b.Target)
}

func (g *group) options(options translator.Options, objects *store.Store) translator.Options {
	options.Kong, options.Schemas, options.Now, options.Accepted = g.info.Target, g.info.Schemas, time.Now(), g.memory
	// The gateway's goroutine keeps such a result from a gateway that is not serving yet.
	options.ServeWithoutBrokenGlobals = true
	return g.quarantine.Exclude(options, objects)
}

// concerns reports whether the entry's coming or going could change the group's configuration.
func (g *group) concerns(entry *store.Entry) bool {
	// A translation does not read the Secrets of an object that is set aside, but they may be the cause.
	return g.latest == nil || g.quarantine.Len() > 0 && entry.Type == store.Secrets.Kind || g.reads(entry)
}

func (g *group) reads(entry *store.Entry) bool {
	return g.latest != nil && g.latest.report.Reads.Concern(entry)
}

// dependsOnTime reports whether a rejection may lapse or a CA certificate expire.
func (g *group) dependsOnTime() bool {
	return g.quarantine.Len() > 0 || g.latest != nil && len(g.latest.report.State.CACertificates) > 0
}

func (g *group) runsClusterPlugins() bool {
	return lo.SomeBy(lo.Keys(g.memory.Plugins), func(ref store.Ref) bool { return ref.Kind == store.KongClusterPlugins.Kind.Kind })
}

func (g *group) runsLastAcceptedVersions() bool {
	return lo.SomeBy(lo.Values(g.memory.Plugins), func(plugin *kongstate.Plugin) bool { return plugin.Outdated })
}

// recall takes in what a running gateway has accepted. The first such gateway says who holds the
// shared names; any can supply a version of a plugin that has none.
func (g *group) recall(running kongstate.Memory, serial int) {
	plugins := lo.Assign(running.Plugins, g.memory.Plugins)
	if !g.recovered {
		g.memory = running
	} else if len(plugins) == len(g.memory.Plugins) {
		return
	}
	g.memory.Plugins = plugins
	g.memorySerial, g.recalledSerial = serial, serial
	g.recovered, g.stale = true, true
}

// setGateways starts and stops gateways' goroutines to match the addresses.
func (l *loop) setGateways(ctx context.Context, addresses []address) {
	wanted := lo.Keyify(addresses)
	for at, gone := range l.gateways {
		if !lo.HasKey(wanted, at) {
			gone.log.Info("The gateway is gone")
			gone.stop()
			delete(l.gateways, at)
			l.leave(gone)
		}
	}
	for at := range wanted {
		if l.gateways[at] != nil {
			continue
		}
		g, err := l.newGateway(at)
		if err != nil {
			l.log.Error(err, "Cannot use a gateway's address")
			continue
		}
		if len(l.gateways) == 0 {
			l.graceEnds = time.Now().Add(grace)
		}
		var life context.Context
		life, g.stop = context.WithCancel(ctx)
		l.gateways[at] = g
		l.workers.Go(func() { g.run(life) })
	}
}

// wakeGateways follows the start of leadership.
func (l *loop) wakeGateways() {
	for _, g := range l.gateways {
		if g.standby {
			g.probed, l.graceEnds = false, time.Now().Add(grace)
			g.woken.Send()
		}
	}
}

// join puts a gateway into the group for what it now is. A spare needs no translation, and so no group.
func (l *loop) join(member *gateway, info gatewayInfo, spare bool) {
	if l.gateways[member.address] != member {
		return
	}
	defer l.updateCandidacy()
	member.epoch, member.has = info.epoch, 0
	member.standby, member.spare, member.probed = info.standby, spare, true
	if spare {
		l.leave(member)
		member.group, member.failure = nil, nil
		return
	}
	g, found := lo.Find(l.groups, func(g *group) bool { return alike(g.info, info.Info) })
	if !found {
		g = &group{info: info.Info, members: map[*gateway]bool{}, stale: true}
		if len(l.groups) > 0 {
			g.memory, g.recovered, g.term = l.groups[0].memory, l.groups[0].recovered, l.groups[0].term
		}
		l.groups = append(l.groups, g)
	}
	g.members[member] = true
	if member.group != g {
		l.leave(member)
	}
	member.group = g
	if info.standby || info.term != nil && g.term != nil && info.term != g.term {
		// Another replica is or may have been in charge, so what this one remembers goes out of date.
		g.memory, g.recovered = kongstate.Memory{}, false
	}
	g.term = cmp.Or(info.term, g.term)
	if info.running != nil {
		g.recall(*info.running, l.serial)
	}
	if !g.stale {
		member.offer(g.latest)
	}
}

// leave drops the groups that have no members, but keeps a last one for its memory.
func (l *loop) leave(member *gateway) {
	if member.group != nil {
		delete(member.group.members, member)
	}
	if manned := lo.Filter(l.groups, func(g *group, _ int) bool { return len(g.members) > 0 }); len(manned) > 0 && !slices.Equal(manned, l.groups) {
		l.groups = manned
		l.groups[0].stale = true // Status may have described another.
	}
}

// workingGateway returns a gateway of the first group, or nil. A replica on standby has one too.
func (l *loop) workingGateway() *adminapi.Client {
	if len(l.groups) > 0 {
		for member := range l.groups[0].members {
			if member.failure == nil || member.standby {
				return member.admin.Client
			}
		}
	}
	return nil
}

// accept records that a gateway runs a translation.
func (l *loop) accept(member *gateway, t *translation) {
	g := member.group
	member.has = t.serial
	member.failure = nil
	l.configured = true
	l.updateCandidacy()
	if t.serial > g.memorySerial {
		g.memory, g.memorySerial = t.report.Memory, t.serial
		g.stale = g.quarantine.ReleaseWhatFits(t.config) || g.stale
	}
	if g == l.groups[0] && t.serial >= l.reported {
		l.publish(t, true)
		if l.options.DumpConfig {
			l.accepted.Store(t)
		}
	}
}

// fail records that a gateway could not be brought up to date.
func (l *loop) fail(member *gateway, failure error) {
	member.has = 0
	member.failure, member.probed = failure, true
	l.updateCandidacy()
	if l.discovers() {
		// A pod that is the leader's to configure must not keep this replica unready, and so stall a rollout.
		member.standby = l.leadership.current() == nil
	}
	l.publishIfStuck()
}

// publishIfStuck lets owners hear of their mistakes while no gateway is taking configuration.
// Otherwise status follows what gateways accept.
func (l *loop) publishIfStuck() {
	if len(l.groups) == 0 {
		return
	}
	g := l.groups[0]
	working := lo.SomeBy(lo.Keys(g.members), func(member *gateway) bool { return member.failure == nil && !member.standby })
	if !working && g.latest != nil && g.latest.serial > l.reported {
		l.publish(g.latest, false)
	}
}

func (l *loop) publish(t *translation, accepted bool) {
	report := t.report
	report.Accepted, l.reported = accepted, t.serial
	l.status.Publish(report)
}

// reject keeps what Kong refused in a translation of objects out of the translations to come.
func (g *group) reject(refusal *rejection.Error, objects *store.Store) {
	g.stale = g.quarantine.Add(refusal.Confirmed(), objects) || g.stale
}
