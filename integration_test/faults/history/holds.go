package history

import (
	"slices"
	"sort"
)

// checkOverlaps judges each hold against those still valid when it was granted.
func checkOverlaps(name string, holds []Op) (found []Violation) {
	var valid []Op
	for _, hold := range holds {
		valid = slices.DeleteFunc(valid, func(earlier Op) bool { return earlier.Until < hold.Return })
		valid = append(valid, hold)
		permits := 0
		for _, other := range valid {
			permits += other.N
			if other.Actor != hold.Actor && (other.Action == Exclusive || hold.Action == Exclusive) {
				found = append(found, Violation{Exclusion, name, []Op{other, hold}})
			}
		}
		if permits > hold.Limit {
			found = append(found, Violation{WithinLimit, name, slices.Clone(valid)})
		}
	}
	return found
}

// checkTokens requires each token to exceed those of the grants known to have come before it.
func checkTokens(name string, grants []Op) (found []Violation) {
	highest := make([]Op, len(grants)) // of grants[:i+1]
	for i, grant := range grants {
		earlier := i
		if !grant.wasValid() {
			// Its process may have been paused between the grant and the return, and others served meanwhile.
			earlier = sort.Search(i, func(j int) bool { return grants[j].Return >= grant.Call })
		}
		if earlier > 0 && highest[earlier-1].Token >= grant.Token {
			found = append(found, Violation{RisingTokens, name, []Op{highest[earlier-1], grant}})
		}
		highest[i] = grant
		if i > 0 && highest[i-1].Token > grant.Token {
			highest[i] = highest[i-1]
		}
	}
	return found
}
