package status

import (
	"testing"

	"github.com/samber/lo"
	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kongrant/kongrant/internal/dataplane/gatewayapi"
	"github.com/kongrant/kongrant/internal/dataplane/translator"
	"github.com/kongrant/kongrant/internal/store"
)

func TestOneKongsNewsMakesOnlyItsObjectsDue(t *testing.T) {
	routes := lo.SliceToMap([]string{"a", "b", "both"}, func(name string) (string, *store.Entry) {
		return name, store.HTTPRoutes.Entry(&gatewayv1.HTTPRoute{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}, nil)
	})
	reportOn := func(gateway string, names ...string) Report {
		result := translator.Translate(store.New(), translator.Options{})
		for _, name := range names {
			result.Statuses.Routes = append(result.Statuses.Routes, gatewayapi.Status[[]gatewayv1.RouteParentStatus]{Object: routes[name]})
		}
		return Report{Result: result, gateway: types.NamespacedName{Name: gateway}, emitted: &emitted{}}
	}
	list := backlog{covered: map[types.NamespacedName][]*store.Entry{}}
	round := func(wantDue, wantUncovered []string, reports ...Report) {
		t.Helper()
		list.due = map[*store.Entry]bool{}
		list.take(reports)
		updates, uncovered := list.updates(reports)
		assert.ElementsMatch(t, wantDue, lo.Map(updates, func(update Update, _ int) string { return update.Object.Name }))
		assert.ElementsMatch(t, wantUncovered, lo.Map(uncovered, func(object *store.Entry, _ int) string { return object.Name }))
	}
	first, second := reportOn("first", "a", "both"), reportOn("second", "b", "both")
	round([]string{"a", "b", "both"}, nil, first, second)
	round(nil, nil, first, second)
	// What a report ceases to cover is left to the others.
	first = reportOn("first", "a")
	round([]string{"a", "both"}, nil, first, second)
	round(nil, []string{"b", "both"}, first)
}
