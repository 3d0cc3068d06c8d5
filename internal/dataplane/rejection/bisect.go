package rejection

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/kongrant/kongrant/internal/dataplane/adminapi"
	"github.com/kongrant/kongrant/internal/dataplane/rollout"

	"github.com/blang/semver/v4"
	"github.com/kong/go-kong/kong"
	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
	"github.com/kongrant/kongrant/internal/dataplane/render"
	"github.com/kongrant/kongrant/internal/store"
)

// part is some of a state's entities, cut loose from the rest so that any set of parts is valid.
type part struct {
	owner *store.Entry
	// plugin or route is set if the part is a plugin or a route.
	plugin *kongstate.Plugin
	route  *kongstate.Route
	addTo  func(*kongstate.KongState)
}

// partsOf cuts a state up. A plugin is one part, however many instances it has.
func partsOf(state *kongstate.KongState) (parts []part) {
	type S = kongstate.KongState
	// An upstream that services share goes with the first of them.
	seen := map[*kongstate.Upstream]bool{nil: true}
	for _, service := range state.Services {
		bringsUpstream := !seen[service.Upstream] && service.Upstream.Source == nil
		seen[service.Upstream] = true
		parts = append(parts, part{owner: service.Source, addTo: func(s *S) {
			alone := &kongstate.Service{Service: service.Service, Source: service.Source}
			alone.CACertificates = nil
			add(&s.Services, alone)
			if bringsUpstream {
				add(&s.Upstreams, service.Upstream)
			}
		}})
	}
	for _, upstream := range state.Upstreams {
		if upstream.Source != nil {
			parts = append(parts, part{owner: upstream.Source, addTo: func(s *S) {
				alone := new(*upstream)
				alone.ClientCertificate = nil
				add(&s.Upstreams, alone)
			}})
		}
	}
	for _, route := range state.Routes {
		parts = append(parts, part{owner: route.Source, route: route, addTo: func(s *S) {
			add(&s.Routes, &kongstate.Route{Route: route.Route, Source: route.Source})
		}})
	}
	for _, consumer := range state.Consumers {
		parts = append(parts, part{owner: consumer.Source, addTo: func(s *S) {
			alone := &kongstate.Consumer{Consumer: consumer.Consumer, Source: consumer.Source, Credentials: consumer.Credentials}
			alone.Credentials.MTLSAuths = lo.Map(alone.Credentials.MTLSAuths, func(c *kong.MTLSAuth, _ int) *kong.MTLSAuth {
				return &kong.MTLSAuth{ID: c.ID, SubjectName: c.SubjectName, Tags: c.Tags} // The probe lacks its CA certificate.
			})
			add(&s.Consumers, alone)
		}})
	}
	for _, instance := range lo.UniqBy(state.Plugins, func(i *kongstate.Instance) *kongstate.Plugin { return i.Plugin }) {
		parts = append(parts, part{owner: instance.Plugin.Source, plugin: instance.Plugin, addTo: func(s *S) {
			alone := &kongstate.Instance{Plugin: instance.Plugin}
			if instance.Scope != (kongstate.Scope{}) {
				name := "probe~" + strconv.Itoa(len(s.Plugins))
				alone.Route = &kongstate.Route{
					Route: kong.Route{ID: kongstate.StableID(name), Name: &name, Paths: kong.StringSlice("/")}, Source: instance.Plugin.Source,
				}
				add(&s.Routes, alone.Route)
			}
			add(&s.Plugins, alone)
		}})
	}
	for _, group := range state.ConsumerGroups {
		parts = append(parts, part{owner: group.Source, addTo: func(s *S) { add(&s.ConsumerGroups, group) }})
	}
	for _, certificate := range state.Certificates {
		parts = append(parts, part{owner: certificate.Source, addTo: func(s *S) { add(&s.Certificates, certificate) }})
	}
	for _, ca := range state.CACertificates {
		parts = append(parts, part{owner: ca.Source, addTo: func(s *S) { add(&s.CACertificates, ca) }})
	}
	for _, vault := range state.Vaults {
		parts = append(parts, part{owner: vault.Source, addTo: func(s *S) { add(&s.Vaults, vault) }})
	}
	if license := state.License; license != nil && license.Source != nil {
		parts = append(parts, part{owner: license.Source, addTo: func(s *S) { s.License = license }})
	}
	for _, entity := range lo.UniqBy(state.CustomEntities, func(e *kongstate.CustomEntity) *store.Entry { return e.Source }) {
		parts = append(parts, part{owner: entity.Source, addTo: func(s *S) { addWithStandIns(s, *entity) }})
	}
	return parts
}

// addWithStandIns gives a custom entity parents of its own, which cannot be at fault.
func addWithStandIns(state *kongstate.KongState, entity kongstate.CustomEntity) {
	name := "parent~" + strconv.Itoa(len(state.CustomEntities))
	id, parent := kongstate.StableID(name), &entity.Parent
	if parent.Service != nil {
		parent.Service = &kongstate.Service{Service: kong.Service{ID: id, Name: &name, Host: new(probeFault)}}
		add(&state.Services, parent.Service)
	}
	if parent.Route != nil {
		parent.Route = &kongstate.Route{Route: kong.Route{ID: id, Name: &name, Paths: kong.StringSlice("/")}}
		add(&state.Routes, parent.Route)
	}
	if parent.Consumer != nil {
		parent.Consumer = &kongstate.Consumer{Consumer: kong.Consumer{ID: id, Username: &name}}
		add(&state.Consumers, parent.Consumer)
	}
	add(&state.CustomEntities, &entity)
}

const probeFault = "kongrant-probe.invalid"

// invalidProbe starts a probe with a fault of our own, so that no probe ever goes live. The later Kong
// finds that fault, the more other faults show first, and a repeated custom_id is the last thing Kong checks.
// Versions that are not known to check that get a reference to nothing.
func invalidProbe(version semver.Version) *kongstate.KongState {
	state := &kongstate.KongState{}
	if version.LT(semver.Version{Major: 3, Minor: 9}) {
		add(&state.SNIs, &kongstate.SNI{Name: probeFault, Certificate: &kongstate.Certificate{Certificate: kong.Certificate{ID: new(probeFault)}}})
		return state
	}
	for _, name := range []string{rand.Text(), rand.Text()} {
		add(&state.Consumers, &kongstate.Consumer{Consumer: kong.Consumer{ID: kongstate.StableID(name), Username: &name, CustomID: new(probeFault)}})
	}
	return state
}

// mostFaults is how many faults one search finds in a namespace. Each costs probes, during which a
// tenant could make more, so the namespace's other changes are left for a later search.
const mostFaults = 3

// prober asks a node whether it objects to a set of parts.
type prober struct {
	client *adminapi.Client
	// err is the first failure. After a failure, nothing is refused.
	err error

	// changed holds the objects that are not as the node last accepted them.
	changed          footprints
	faulty, untested []part
	// faults counts the faulty parts by namespace.
	faults map[string]int
}

func (p *prober) refuses(ctx context.Context, parts []part) bool {
	if p.err != nil {
		return false
	}
	state := invalidProbe(p.client.Info().SemVer)
	for _, part := range parts {
		part.addTo(state)
	}
	reply, err := p.client.PostProbe(ctx, new(render.Renderer).Render(state))
	if p.err = err; err == nil && reply.Status != http.StatusBadRequest && reply.Status != http.StatusInternalServerError {
		p.err = reply.Unexpected()
	}
	found := reply.FieldFaults()
	return p.err == nil && (len(found) == 0 || slices.ContainsFunc(found, func(f adminapi.Fault) bool { return !strings.Contains(f.Message, probeFault) }))
}

// search finds the faulty parts of a refused set. Of two parts that clash, the newer is faulty.
func (p *prober) search(ctx context.Context, parts []part) {
	if len(parts) == 1 {
		p.faulty = append(p.faulty, parts[0])
		p.faults[parts[0].owner.Namespace]++
		return
	}
	explained := false
	for _, half := range [][]part{parts[:len(parts)/2], parts[len(parts)/2:]} {
		untested, rest := lo.FilterReject(half, func(candidate part, _ int) bool {
			return p.faults[candidate.owner.Namespace] >= mostFaults && p.changed[candidate.owner.Ref] != nil
		})
		p.untested = append(p.untested, untested...)
		refused := len(rest) > 0 && p.refuses(ctx, rest)
		if refused {
			p.search(ctx, rest)
		}
		explained = explained || refused || len(untested) > 0
	}
	if explained {
		return
	}
	accepted, refused := len(parts)/2, len(parts)
	for refused-accepted > 1 {
		if middle := (accepted + refused) / 2; p.refuses(ctx, parts[:middle]) {
			refused = middle
		} else {
			accepted = middle
		}
	}
	p.search(ctx, parts[accepted:refused])
}

// ErrNotReproduced says that Kong objects to no probe, so the fault shows only when Kong stores a configuration.
var ErrNotReproduced = errors.New("no probe reproduces the refusal")

// Bisect finds the objects at fault when a DB-less node refuses a goal and names no entity.
func Bisect(ctx context.Context, client *adminapi.Client, last *rollout.Entities, goal *rollout.Config) ([]Rejection, error) {
	p := &prober{client: client, changed: footprints{}, faults: map[string]int{}}
	if p.refuses(ctx, nil) {
		return nil, nil // Kong refuses everything, so no object is at fault.
	}
	parts := partsOf(goal.State)
	slices.SortStableFunc(parts, func(a, b part) int { return store.CompareAge(a.owner, b.owner) })
	if len(parts) == 0 || !p.refuses(ctx, parts) {
		return nil, cmp.Or(p.err, ErrNotReproduced)
	}
	for _, f := range compareFootprints(last, goal) {
		if f.edited && !f.setAside {
			p.changed[f.owner.Ref] = f
		}
	}
	if p.search(ctx, parts); p.err != nil {
		return nil, p.err
	}
	rejections := newRejectionSet(goal.State)
	for _, faulty := range p.faulty {
		var unmatchable []string
		if faulty.route != nil && faulty.route.Blocked != nil {
			unmatchable = []string{*faulty.route.Name}
		}
		rejections.reject(faulty.owner.Ref, "Kong named no cause, but refuses the configuration with it and not without; see Kong's error log", unmatchable...)
	}
	for _, untested := range p.untested {
		if ref := untested.owner.Ref; rejections.byRef[ref] == nil {
			rejections.shed(p.changed[ref], last, "it waits for the next push, since Kong refused several objects of its namespace").unconfirmed = true
		}
	}
	return rejections.list(), nil
}

// BlameChanges is the last resort, after ErrNotReproduced, for a node that still takes its last
// configuration. Half of the namespaces that have changed since wait for a later push. When one
// namespace is left, the newer half of its changes is set aside.
func BlameChanges(last *rollout.Entities, goal *rollout.Config) []Rejection {
	changed := slices.DeleteFunc(compareFootprints(last, goal), func(f *footprint) bool { return !f.edited && f.growth <= 0 })
	// Moving endpoints, and objects that are set aside already, are the last things to doubt.
	if edited := lo.Filter(changed, func(f *footprint, _ int) bool { return f.edited && !f.setAside }); len(edited) > 0 {
		changed = edited
	}
	namespaces := lo.PartitionBy(changed, func(f *footprint) string { return f.owner.Namespace })
	rejections := newRejectionSet(goal.State)
	if len(namespaces) > 1 {
		for _, f := range slices.Concat(namespaces[:len(namespaces)/2]...) {
			rejections.shed(f, last, "it waits for the next push, since Kong named no cause for refusing this one").unconfirmed = true
		}
		return rejections.list()
	}
	for _, f := range changed[:(len(changed)+1)/2] {
		rejections.shed(f, last, "Kong named no cause, and has refused the configuration since this object changed; see Kong's error log")
	}
	return rejections.list()
}

func add[T any](list *[]T, item T) { *list = append(*list, item) }
