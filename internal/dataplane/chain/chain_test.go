package chain_test

import (
	"testing"

	"github.com/kong/go-kong/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kongrant/kongrant/internal/dataplane/chain"
	"github.com/kongrant/kongrant/internal/dataplane/kongstate"
)

func instance(pluginType string, scope kongstate.Scope) *kongstate.Instance {
	return &kongstate.Instance{Plugin: &kongstate.Plugin{Type: pluginType}, Scope: scope}
}

func TestTheNarrowestScopeRuns(t *testing.T) {
	service, group := &kongstate.Service{}, &kongstate.ConsumerGroup{ConsumerGroup: kong.ConsumerGroup{Name: new("gold")}}
	route, consumer := &kongstate.Route{Backend: service}, &kongstate.Consumer{Groups: []*kongstate.ConsumerGroup{group}}
	widestFirst := []kongstate.Scope{
		{},
		{Service: service},
		{Route: route},
		{Group: group},
		{Consumer: consumer},
		{Route: route, Service: service},
		{Service: service, Group: group},
		{Route: route, Group: group},
		{Service: service, Consumer: consumer},
		{Route: route, Consumer: consumer},
		{Route: route, Service: service, Group: group},
		{Route: route, Service: service, Consumer: consumer},
	}
	index := chain.NewIndex([]*kongstate.Instance{instance("key-auth", kongstate.Scope{})})
	var forEveryone *kongstate.Instance
	for i, scope := range widestFirst {
		limit := instance("rate-limiting", scope)
		require.Nil(t, index.Put(limit))
		if !scope.HasCaller() {
			forEveryone = limit
		}
		everyone := index.ForEveryone(route, false)
		assert.Same(t, forEveryone, everyone.Of("rate-limiting"), i)
		assert.Same(t, forEveryone, index.OnRoute("rate-limiting", route), i)
		assert.Same(t, limit, index.ForConsumer(everyone, route, false, consumer).Of("rate-limiting"), i)
	}
}

func TestAnInstanceThatCannotRunHidesNoWiderOne(t *testing.T) {
	route := &kongstate.Route{}
	for cause, plugin := range map[chain.Cause]*kongstate.Plugin{
		chain.Disabled:      {Type: "acl", Disabled: true},
		chain.OtherProtocol: {Type: "acl", Protocols: []string{"tcp"}},
	} {
		global, own := instance("acl", kongstate.Scope{}), &kongstate.Instance{Plugin: plugin, Scope: kongstate.Scope{Route: route}}
		index := chain.NewIndex([]*kongstate.Instance{global, own})
		assert.Same(t, global, index.OnRoute("acl", route))
		assert.Equal(t, chain.Chain{Runs: []*kongstate.Instance{global}, Idle: []chain.Idle{{Instance: own, Cause: cause}}}, index.ForEveryone(route, false))
	}
}

func TestAServiceIsCoveredOnlyIfEveryRouteIs(t *testing.T) {
	service := &kongstate.Service{}
	index := chain.NewIndex(nil)
	assert.False(t, index.Covers("acl", kongstate.Scope{Service: service}), "it has no route")
	service.Routes = []*kongstate.Route{{Backend: service}, {Backend: service}}
	index.Put(instance("acl", kongstate.Scope{Route: service.Routes[0]}))
	assert.False(t, index.Covers("acl", kongstate.Scope{Service: service}))
	index.Put(instance("acl", kongstate.Scope{Route: service.Routes[1], Service: service}))
	assert.True(t, index.Covers("acl", kongstate.Scope{Service: service}))
}
