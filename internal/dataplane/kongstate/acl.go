package kongstate

import (
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/kong/go-kong/kong"
)

// ACL is the type of the plugin that admits consumers by their groups.
const ACL = "acl"

// ACLLists is the groups that an acl plugin names. Kong takes exactly one of the lists.
type ACLLists struct {
	Allow []string `json:"allow"`
	Deny  []string `json:"deny"`
	// ConsumerGroups says that the lists also name Kong Enterprise's consumer groups.
	ConsumerGroups bool `json:"include_consumer_groups"`
}

// ACLLists returns the lists of an acl plugin, or none if its config has another shape.
func (p *Plugin) ACLLists() (lists ACLLists) {
	if json.Unmarshal(p.Config, &lists) != nil {
		return ACLLists{}
	}
	return lists
}

// Permits reports whether the lists let a consumer through.
func (l ACLLists) Permits(consumer *Consumer) bool {
	isIn := func(groups []string) bool {
		return slices.ContainsFunc(consumer.Credentials.ACLs, func(held *kong.ACLGroup) bool { return slices.Contains(groups, *held.Group) }) ||
			l.ConsumerGroups && slices.ContainsFunc(consumer.Groups, func(joined *ConsumerGroup) bool { return slices.Contains(groups, *joined.Name) })
	}
	if len(l.Deny) > 0 {
		return !isIn(l.Deny)
	}
	return isIn(l.Allow)
}
