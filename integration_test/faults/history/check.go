package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Rule is a promise that a history can break.
type Rule string

// The rules that Check applies.
const (
	Exclusion    Rule = "no two valid holds conflict"
	WithinLimit  Rule = "permits never exceed the limit"
	RisingTokens Rule = "tokens only rise"
	KeptToken    Rule = "re-entry keeps the token"
	Linearizable Rule = "each change to a counter or latch counts once"
	Progress     Rule = "everyone makes progress once faults stop"
	KnownErrors  Rule = "a fault causes only the documented errors"
)

// Violation is a broken rule, with the calls that show it.
type Violation struct {
	Rule    Rule
	Subject string // a name, or an actor
	Ops     []Op
}

func (v Violation) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s breaks the rule that %s", v.Subject, v.Rule)
	for _, op := range v.Ops {
		fmt.Fprintf(&text, "\n\t%s", op)
	}
	return text.String()
}

// History is all that happened on one set of servers.
type History struct {
	Ops       []Op
	Calm      Instant  // when the last fault had healed
	Survivors []string // the actors alive at Calm
}

// Check returns the rules that the history breaks.
func (h History) Check() []Violation {
	return slices.Concat(
		h.checkEachName(Op.wasValid, checkOverlaps),
		h.checkEachName(func(op Op) bool { return op.Token != 0 && !op.Reentry }, checkTokens),
		h.checkEachName(func(op Op) bool { return op.Action.usesNumber() }, checkNumber),
		h.checkEachOp(),
		h.checkProgress(),
	)
}

// checkEachName gives check the relevant calls on each name, in the order in which they returned.
func (h History) checkEachName(relevant func(Op) bool, check func(name string, ops []Op) []Violation) (found []Violation) {
	byName := map[string][]Op{}
	for _, op := range h.Ops {
		if relevant(op) {
			for _, name := range op.Names {
				byName[name] = append(byName[name], op)
			}
		}
	}
	for name, ops := range byName {
		slices.SortFunc(ops, func(a, b Op) int { return cmp.Compare(a.Return, b.Return) })
		found = append(found, check(name, ops)...)
	}
	return found
}

func (h History) checkEachOp() (found []Violation) {
	for _, op := range h.Ops {
		switch {
		case op.Outcome == Unexpected:
			found = append(found, Violation{KnownErrors, op.Actor, []Op{op}})
		case op.Outcome == OK && op.Reentry && op.Token != op.OuterToken:
			found = append(found, Violation{KeptToken, op.Actor, []Op{op}})
		}
	}
	return found
}

func (h History) checkProgress() (found []Violation) {
	served, last := map[string]bool{}, map[string][]Op{}
	for i, op := range h.Ops {
		last[op.Actor] = h.Ops[i : i+1]
		if op.Call >= h.Calm && op.Outcome == OK && op.Action.mayWait() {
			served[op.Actor] = true
		}
	}
	for _, actor := range h.Survivors {
		if !served[actor] {
			found = append(found, Violation{Progress, actor, last[actor]})
		}
	}
	return found
}
