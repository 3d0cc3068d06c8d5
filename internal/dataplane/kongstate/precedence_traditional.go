package kongstate

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/kongrant/kongrant/internal/kongspec"
	"github.com/kongrant/kongrant/pkg/findings"
)

// The traditional routers rank a route by how many kinds of criteria it has before they look at its
// path, so "/" with a header beats "/admin". Contenders are therefore placed lowest first, and one
// that Kong would not put above a placed rival gets a booster: a copy of its route that also has
// the rival's further criteria, and a regular expression with a higher priority for a path.

const (
	// maxBoosters bounds the copies of one match.
	maxBoosters = 64
	// maxHostPairs bounds the search for HTTPS-only hosts under wildcard routes.
	maxHostPairs = 100_000
	// hostsPerBooster keeps the expression that Kong makes of a route shallow.
	hostsPerBooster = 128
)

// plainOnly is a server name that no TLS client has. Kong skips that criterion for plain HTTP.
var plainOnly = []*string{new("plain-http.invalid")}

// placement is a Kong route as it competes for a contender.
type placement struct {
	route *Route
	hosts []*string
	forms []PathForm
}

type ranker struct {
	*Builder
	rivals   rivalIndex
	placed   map[*contender][]placement
	boosters []*Route
	// plain is set while ranking for plain HTTP, and secureHosts then lists the HTTPS-only hosts.
	plain       bool
	secureHosts []*string
	// intruders holds the older route that each would disturb. In the final round there are none.
	intruders map[*Route]*Route
	final     bool
	// origins holds why each booster exists, and unranked what a route was before this round.
	origins  map[*Route]*origin
	unranked map[*Route]Route
	// reported counts the findings before this round.
	reported int
	// copiedCost holds, by namespace, the memory that copies of costly regular expressions take.
	copiedCost map[string]int64
}

// outrank finds the boosters that the contenders, lowest first, need.
func (r *ranker) outrank(contenders []*contender) {
	r.rivals, r.placed = rivalIndex{}, make(map[*contender][]placement, len(contenders))
	for _, c := range contenders {
		r.placed[c] = []placement{{c.route, c.hosts, c.match.Forms}}
		if c.route.Schemes != Plain {
			r.place(c)
		}
	}
	// The Lua router skips routes with server names when a request has none.
	if r.Options.Target.Flavor == kongspec.Traditional || !slices.ContainsFunc(contenders, hasOneScheme) {
		return
	}

	// Kong matches an HTTPS-only route for plain requests too, and answers 426. There it must lose to all.
	r.plain, r.rivals = true, rivalIndex{}
	secure, others := lo.FilterReject(contenders, func(c *contender, _ int) bool { return c.route.Schemes == Secure })
	for _, c := range secure {
		r.register(c)
		r.secureHosts = append(r.secureHosts, c.hosts...)
	}
	r.secureHosts = lo.UniqBy(r.secureHosts, lo.FromPtr)
	if len(r.secureHosts)*lo.CountBy(others, func(c *contender) bool { return kongspec.IsWide(*c.hosts[0]) }) > maxHostPairs {
		r.secureHosts = nil
	}
	for _, c := range others {
		r.place(c)
	}
}

func hasOneScheme(c *contender) bool { return c.route.Schemes == Plain || c.route.Schemes == Secure }

// keepToPlain has a route match plain requests only.
func (r *Route) keepToPlain() {
	r.SNIs = plainOnly
	if len(r.Protocols) == 1 && !strings.HasSuffix(*r.Protocols[0], "s") {
		// Kong takes server names only beside a TLS protocol.
		r.Protocols = []*string{r.Protocols[0], new(*r.Protocols[0] + "s")}
	}
}

// boost is one booster in the making.
type boost struct {
	criteria *Route
	hosts    []*string
	// priority and rank are the highest among the rivals to beat.
	priority int
	rank     kongRank
	beats    [][]*Route
}

func (r *ranker) place(c *contender) {
	needed := map[string]*boost{}
	own := r.placed[c][0]
	for _, host := range c.hosts {
		for pattern := range kongspec.Covering(bareHost(*host)) {
			r.findBoosts(c, own, host, pattern, needed)
		}
		if !kongspec.IsWide(*host) {
			continue
		}
		for _, narrower := range r.secureHosts {
			if *narrower != *host && kongspec.Covers(*host, *narrower) {
				r.findBoosts(c, own, narrower, *narrower, needed)
			}
		}
	}
	copies := r.affordCopies(c, min(len(needed), maxBoosters))
	if len(needed) > copies {
		r.reportUnranked(c.route, findings.Error)
		for _, key := range slices.Sorted(maps.Keys(needed))[copies:] {
			r.blockUnranked(c.route, slices.Concat(needed[key].beats...), anyRoute)
		}
	}
	if len(needed) > 0 {
		if r.Options.Target.Flavor == kongspec.Traditional {
			r.reportUnranked(c.route, findings.Warning)
		}
		for _, key := range lo.Slice(slices.Sorted(maps.Keys(needed)), 0, copies) {
			r.addBooster(c, key, needed[key])
		}
	}
	r.register(c)
}

// excludes reports whether two matches of one precedence want different values in one header, as the
// rules that send each tenant to its own backend do.
func (c *contender) excludes(other *contender) bool {
	if c.precedence != other.precedence || c.route.Matches == nil || other.route.Matches == nil {
		return false
	}
	return slices.ContainsFunc(c.route.Matches.Headers, func(own ValueMatch) bool {
		return slices.ContainsFunc(other.route.Matches.Headers, func(theirs ValueMatch) bool {
			return own.Name == theirs.Name && !own.Regex && !theirs.Regex && !strings.EqualFold(own.Value, theirs.Value)
		})
	})
}

// findBoosts notes what a contender needs on one of its hosts to beat the rivals on a pattern.
func (r *ranker) findBoosts(c *contender, own placement, host *string, pattern string, needed map[string]*boost) {
	for _, form := range own.forms {
		rank := rankIn(r.Options.Target.Flavor, own.route, form)
		for rival := range r.rivals.overlapping(pattern, form) {
			// Routes that have both schemes were ranked against each other already.
			settled := r.plain && !rival.oneScheme && c.route.Schemes != Plain || rival.native && c.route.Matches == nil
			if settled || differInMethod(c.route, rival.route) || rank == rival.rank && c.excludes(rival.contender) {
				continue
			}
			needsBooster := r.guardFromLuaRouter(c.route, rival, host, pattern, form)
			if r.distrust(c, rival) || rank.above(rival.rank) && !needsBooster {
				continue
			}
			criteria := r.match(c.route, rival.route, host)
			overflows := r.Options.Target.Flavor != kongspec.Traditional && kindsOf(criteria) > maxKinds && kindsOf(c.route) <= maxKinds
			if overflows && r.expels(c.route, rival.routes...) {
				continue
			}
			key := criteriaOf(criteria) + lo.Ternary(kongspec.IsWide(*host), *host, "exact")
			if needed[key] == nil {
				needed[key] = &boost{criteria: criteria, rank: rank}
			}
			need := needed[key]
			need.priority, need.rank = max(need.priority, rival.priority), need.rank.max(rival.rank)
			need.beats = append(need.beats, rival.routes)
			if last, _ := lo.Last(need.hosts); last != host {
				need.hosts = append(need.hosts, host)
			}
		}
	}
}

// match returns a route's criteria with as many of a rival's as make them weigh the same. Each
// request that both routes match has them all.
func (r *ranker) match(route, rival *Route, host *string) *Route {
	criteria := new(*route)
	criteria.Hosts = lo.Ternary(*host == "", nil, []*string{host})
	if r.plain {
		criteria.keepToPlain()
	}
	unpadded := *criteria
	if len(route.Methods) == 0 && !criteria.isGRPC() {
		criteria.Methods = rival.Methods
	}
	if len(criteria.SNIs) == 0 && (len(route.Protocols) != 1 || strings.HasSuffix(*route.Protocols[0], "s")) {
		criteria.SNIs = rival.SNIs
	}
	if len(route.Headers) < len(rival.Headers) {
		criteria.Headers = lo.MapKeys(route.Headers, func(_ []string, name string) string { return strings.ToLower(name) })
		for _, name := range slices.Sorted(maps.Keys(rival.Headers)) {
			if name = strings.ToLower(name); len(criteria.Headers) < len(rival.Headers) && criteria.Headers[name] == nil {
				criteria.Headers[name] = []string{"~*.*"}
			}
		}
	}
	if r.Options.Target.Flavor != kongspec.Traditional && kindsOf(criteria) > maxKinds && kindsOf(rival) <= maxKinds {
		return &unpadded // There the regex priority can make up for them.
	}
	return criteria
}

func (r *ranker) addBooster(c *contender, key string, need *boost) {
	forms := lo.Map(c.match.Forms, func(form PathForm, _ int) PathForm { return form.asRegex() })
	raise := func(route *Route) {
		route.Paths = lo.Map(forms, func(form PathForm, _ int) *string { return &form.Text })
		priority := max(need.priority+1, lo.FromPtr(route.RegexPriority))
		for route.RegexPriority = &priority; !rankIn(r.Options.Target.Flavor, route, forms[0]).computesAbove(need.rank); priority++ {
			if priority >= maxRegexPriority {
				r.reportUnranked(c.route, findings.Error)
				r.blockUnranked(c.route, slices.Concat(need.beats...), anyRoute)
				break
			}
		}
	}
	// A route with no other match can be its own booster.
	alone := c.route.Matches != nil && len(c.route.Matches.Paths) == 1
	if alone && kongspec.HostRank(*need.hosts[0]) == kongspec.HostRank(*c.hosts[0]) && criteriaOf(need.criteria) == criteriaOf(c.route) {
		raise(r.change(c.route))
		r.placed[c][0].forms = forms
		return
	}
	for hosts := range slices.Chunk(lo.UniqBy(need.hosts, lo.FromPtr), hostsPerBooster) {
		booster := c.part(hosts, key)
		booster.Booster, r.origins[booster] = true, &origin{route: c.route, beats: need.beats}
		booster.Methods, booster.Headers, booster.SNIs = need.criteria.Methods, need.criteria.Headers, need.criteria.SNIs
		booster.Protocols = need.criteria.Protocols
		raise(booster)
		r.boosters, r.placed[c] = append(r.boosters, booster), append(r.placed[c], placement{booster, hosts, forms})
	}
}

func (f PathForm) asRegex() PathForm {
	if !f.isRegex() {
		f.Text = "~" + regexp.QuoteMeta(f.Text)
	}
	return f
}

// prepare writes into the contender's route what Kong needs whether or not it has rivals.
func (b *Builder) prepare(c *contender) {
	route := c.route
	if route.Schemes == Plain {
		route.keepToPlain()
	}
	if route.Matches != nil && b.Options.Target.Flavor != kongspec.Traditional && route.overflowsBare() {
		// These are the paths that containOverflows will give it.
		c.match.Forms = lo.Map(c.match.Forms, func(form PathForm, _ int) PathForm { return form.asRegex() })
	}
}

// register makes a contender a rival of those that follow. A route that is not Gateway API's keeps
// Kong's own order against its like, and against all if it has more criteria than hosts and paths.
func (r *ranker) register(c *contender) {
	keepsOrder := c.route.Matches == nil && !c.route.Booster && (shapeOf(c.route) != "" || r.Options.Target.Flavor == kongspec.Traditional)
	for _, p := range r.placed[c][lo.Ternary(keepsOrder, 1, 0):] {
		oneScheme := p.route.Schemes == Secure || len(p.route.SNIs) == 1 && p.route.SNIs[0] == plainOnly[0]
		for _, form := range p.forms {
			entry := rival{
				contender: c, route: p.route, rank: rankIn(r.Options.Target.Flavor, p.route, form), priority: lo.FromPtr(p.route.RegexPriority),
				shape: shapeOf(p.route), oneScheme: oneScheme, routes: []*Route{p.route}, native: p.route.Matches == nil && !p.route.Booster,
			}
			for _, host := range p.hosts {
				r.rivals.add(bareHost(*host), form, entry)
			}
		}
	}
}
