package order

import "github.com/kongrant/kongrant/internal/store"

// FetchedOnDemand tells the kinds that are watched by their metadata, and whose data is read only if something uses it.
func FetchedOnDemand(kind *store.Kind) bool {
	return kind == store.Secrets.Kind || kind == store.ConfigMaps.Kind
}

// lazyData is what the watch has told of a Secret or ConfigMap. A fetch gives node.seen.
type lazyData struct {
	// resourceVersion is empty if the object is absent.
	resourceVersion string
	// unchanged is the resourceVersion that the object had when it came into use. Reading that version is no change to verify.
	unchanged string
	// alwaysUsed marks a CA certificate, which counts although nothing refers to it.
	alwaysUsed     bool
	used, fetching bool
}

func (n *node) awaitsData() bool { return n.hold != nil && n.hold.noticed > n.hold.seen }

func (s *Sequencer) observeMetadata(n *node, metadata *store.Entry) {
	n.data.resourceVersion, n.data.alwaysUsed = "", false
	if metadata != nil {
		n.data.resourceVersion, n.data.alwaysUsed = metadata.Object.GetResourceVersion(), n.Kind.Matters(metadata.Object)
	}
	wasUsed := n.data.used
	s.load(n)
	switch {
	case !wasUsed || !n.data.used:
	case metadata == nil:
		s.receive(n, nil, s.notice(n))
	case n.seen == nil || n.seen.Object.GetResourceVersion() != n.data.resourceVersion:
		if !s.started {
			n.data.unchanged = n.data.resourceVersion
		}
		s.notice(n)
		s.fetch(n)
	}
	if n.admitted == nil {
		s.publish(n, nil)
	}
}

// loadAll follows a change to the users of some objects.
func (s *Sequencer) loadAll(nodes []*node) {
	for _, n := range nodes {
		if n.data != nil {
			s.load(n)
		}
		s.prune(n)
	}
}

// load fetches the data of an object that has come into use, and drops that of an object that no longer is.
func (s *Sequencer) load(n *node) {
	wasUsed := n.data.used
	n.data.used = n.data.alwaysUsed || n.is(gatewayWide) || len(n.usedBy) > 0 || n.auxiliaryUsers > 0
	switch {
	case n.data.used && !wasUsed && n.data.resourceVersion != "":
		n.data.unchanged = n.data.resourceVersion
		s.notice(n)
		s.fetch(n)
	case !n.data.used && wasUsed:
		n.seen, n.hold, n.admittedSerial = nil, nil, s.serial
		s.publish(n, nil)
	}
}

func (s *Sequencer) fetch(n *node) {
	if n.data.fetching {
		return
	}
	n.data.fetching = true
	serial := n.hold.noticed
	s.cluster.Fetch(n.Selection, func(entry *store.Entry) {
		n.data.fetching = false
		// The object may have been deleted since, or have gone out of use.
		if n.hold != nil && serial >= n.hold.first && serial > n.hold.seen {
			if entry = unlessDeleted(entry); n.hold.seen == 0 && n.seen == nil && entry != nil && entry.Object.GetResourceVersion() == n.data.unchanged {
				n.seen, n.hold.seen = entry, serial
				s.admit(n, entry, serial)
			} else {
				s.receive(n, entry, serial)
			}
		}
		if n.awaitsData() {
			s.fetch(n)
		}
	})
}
