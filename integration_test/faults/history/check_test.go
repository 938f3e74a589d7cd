package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func call(actor string, action Action, n int, from, to Instant) Op {
	return Op{Actor: actor, Action: action, Names: []string{"x"}, N: n, Call: from, Return: to, Outcome: OK}
}

func held(actor string, action Action, from, until Instant) Op {
	op := call(actor, action, 0, from-1, from)
	op.Until = until
	return op
}

func permits(actor string, n int, from, until Instant) Op {
	op := held(actor, Permits, from, until)
	op.N, op.Limit = n, 3
	return op
}

func (op Op) on(names ...string) Op    { op.Names = names; return op }
func (op Op) fenced(token int64) Op    { op.Token = token; return op }
func (op Op) inside(token int64) Op    { op.Reentry, op.OuterToken = true, token; return op }
func (op Op) giving(result int) Op     { op.Result = result; return op }
func (op Op) ended(outcome Outcome) Op { op.Outcome = outcome; return op }

func brokenRules(h History) (rules []Rule) {
	for _, violation := range h.Check() {
		rules = append(rules, violation.Rule)
	}
	return rules
}

func TestCheckAcceptsLawfulHistories(t *testing.T) {
	setTwo := call("a", TrySet, 2, 1, 2).giving(1)
	for name, ops := range map[string][]Op{
		"holds in turn":            {held("b", Exclusive, 21, 30), held("a", Exclusive, 10, 20)},
		"different names":          {held("a", Exclusive, 10, 20), held("b", Exclusive, 15, 30).on("y")},
		"readers together":         {held("a", Shared, 10, 20), held("b", Shared, 15, 30)},
		"a writer that also reads": {held("a", Exclusive, 10, 20), held("a", Shared, 15, 30), held("b", Shared, 25, 30)},
		"a grant never seen valid": {held("a", Exclusive, 10, 20), call("b", Exclusive, 0, 1, 15)},
		"permits up to the limit":  {permits("a", 2, 10, 20), permits("b", 1, 12, 40), permits("c", 2, 21, 30)},
		"rising tokens":            {held("a", Exclusive, 10, 20).fenced(1), held("b", Exclusive, 30, 40).fenced(5)},
		"re-entry with one token":  {held("a", Exclusive, 10, 20).fenced(4), held("a", Exclusive, 12, 14).fenced(4).inside(4)},
		"a paused caller's old token": {
			call("a", Exclusive, 0, 1, 50).fenced(1), held("b", Exclusive, 30, 40).fenced(2),
		},
		"a failed change that counted": {setTwo, call("a", Add, 1, 3, 4).ended(Unavailable), call("b", Get, 0, 5, 6).giving(3)},
		"a failed change that did not": {setTwo, call("a", Add, 1, 3, 0).ended(Pending), call("b", Get, 0, 5, 6).giving(2)},
		"a take during the add":        {setTwo, call("b", Take, 3, 3, 6), call("a", Add, 1, 5, 8)},
		"a latch opened and set again": {
			setTwo, call("c", Pass, 0, 3, 9), call("a", CountDown, 0, 3, 4), call("b", CountDown, 0, 5, 6),
			call("a", TrySet, 2, 7, 8).giving(1),
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Empty(t, History{Ops: ops}.Check()) })
	}
}

func TestCheckRejectsEachBrokenRule(t *testing.T) {
	setTwo := call("a", TrySet, 2, 1, 2).giving(1)
	for rule, histories := range map[Rule]map[string][]Op{
		Exclusion: {
			"two holders":               {held("a", Exclusive, 10, 20), held("b", Exclusive, 19, 30)},
			"a reader under a writer":   {held("a", Exclusive, 10, 20), held("b", Shared, 12, 13)},
			"a writer under a reader":   {held("a", Shared, 10, 90), held("b", Shared, 20, 30), held("c", Exclusive, 50, 60)},
			"a holder of a Multi's end": {held("a", Exclusive, 10, 20).on("y", "x"), held("b", Exclusive, 15, 30)},
		},
		WithinLimit: {
			"one permit too many": {permits("a", 1, 10, 40), permits("b", 2, 12, 40), permits("c", 1, 21, 30)},
		},
		RisingTokens: {
			"a repeated token": {held("a", Exclusive, 10, 20).fenced(2), held("a", Exclusive, 30, 40).fenced(2)},
			"a lower token after a long wait": {
				held("a", Exclusive, 10, 20).fenced(2),
				{Actor: "b", Action: Exclusive, Names: []string{"x"}, Call: 1, Return: 30, Until: 40, Token: 1},
			},
			"a lower token never seen valid": {held("a", Exclusive, 10, 20).fenced(2), call("b", Exclusive, 0, 30, 40).fenced(1)},
		},
		KeptToken: {
			"a new token inside": {held("a", Exclusive, 10, 20).fenced(4), held("a", Exclusive, 12, 14).fenced(5).inside(4)},
		},
		Linearizable: {
			"an add counted twice":       {setTwo, call("a", Add, 1, 3, 4), call("b", Get, 0, 5, 6).giving(4)},
			"a failed add counted twice": {setTwo, call("a", Add, 1, 3, 4).ended(Unavailable), call("b", Get, 0, 5, 6).giving(4)},
			"a confirmed take lost":      {setTwo, call("a", Take, 1, 3, 4), call("b", Get, 0, 5, 6).giving(2)},
			"more taken than there is":   {setTwo, call("a", Take, 2, 3, 6), call("b", Take, 1, 4, 5)},
			"set twice":                  {setTwo, call("b", TrySet, 2, 1, 2).giving(1)},
			"a latch passed early":       {setTwo, call("a", CountDown, 0, 3, 4), call("c", Pass, 0, 3, 5), call("b", CountDown, 0, 6, 7)},
		},
		KnownErrors: {
			"an undocumented error": {call("a", Release, 0, 1, 2).ended(Unexpected)},
		},
	} {
		for name, ops := range histories {
			t.Run(name, func(t *testing.T) { assert.Equal(t, []Rule{rule}, brokenRules(History{Ops: ops})) })
		}
	}
}

func TestProgressNeedsAGrantAskedForAfterTheLastFault(t *testing.T) {
	for name, test := range map[string]struct {
		op   Op
		want []Rule
	}{
		"granted":        {call("a", Exclusive, 0, 60, 70), nil},
		"asked before":   {call("a", Exclusive, 0, 40, 70), []Rule{Progress}},
		"refused":        {call("a", Exclusive, 0, 60, 70).ended(GaveUp), []Rule{Progress}},
		"only a release": {call("a", Release, 0, 60, 70), []Rule{Progress}},
		"someone else":   {call("b", Exclusive, 0, 60, 70), []Rule{Progress}},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, brokenRules(History{Ops: []Op{test.op}, Calm: 50, Survivors: []string{"a"}}))
		})
	}
}
