package relations

import (
	"slices"
	"testing"
)

func TestGetCombinations(t *testing.T) {
	type c = Combination[string]
	both := ForeignRelations[string]{Traffic: []string{"api", "web"}, Callers: []string{"alice"}}
	trafficOnly, callersOnly := ForeignRelations[string]{Traffic: both.Traffic}, ForeignRelations[string]{Callers: both.Callers}
	for name, test := range map[string]struct {
		relations ForeignRelations[string]
		mode      Combine
		want      []c
	}{
		"auto pairs":                {both, Auto, []c{{"api", "alice"}, {"web", "alice"}}},
		"auto without callers":      {trafficOnly, Auto, []c{{"api", ""}, {"web", ""}}},
		"auto without traffic":      {callersOnly, Auto, []c{{"", "alice"}}},
		"never pairs":               {both, Never, []c{{"api", ""}, {"web", ""}, {"", "alice"}}},
		"always pairs":              {both, Always, []c{{"api", "alice"}, {"web", "alice"}}},
		"always does not widen":     {trafficOnly, Always, nil},
		"always is not for callers": {callersOnly, Always, nil},
	} {
		if got := test.relations.GetCombinations(test.mode); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
