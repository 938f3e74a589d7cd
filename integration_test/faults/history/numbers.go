package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	absent = -1
	// searchTime bounds the search for an order. Finding none in time counts as a violation.
	searchTime = time.Minute
	// shownCalls bounds the evidence in a violation.
	shownCalls = 12
)

// numberModel is a counter or a latch, with each call happening at one instant.
var numberModel = porcupine.Model{
	Init: func() any { return absent },
	Step: func(state, input, _ any) (bool, any) {
		op := input.(Op)
		next, fits := apply(state.(int), op)
		return fits || op.Outcome != OK, next
	},
}

// apply returns the number after op, and whether op's success and result fit the number before.
func apply(number int, op Op) (next int, fits bool) {
	value := max(number, 0)
	switch op.Action {
	case TrySet:
		if number == absent {
			return op.N, op.Result == 1
		}
		return number, op.Result == 0
	case Add:
		return value + op.N, true
	case Take:
		if value < op.N {
			return number, false
		}
		return value - op.N, true
	case CountDown:
		if value <= 1 {
			return absent, true
		}
		return value - 1, true
	case Pass:
		return number, value == 0
	default:
		return number, op.Result == value
	}
}

func checkNumber(name string, ops []Op) []Violation {
	var calls []porcupine.Operation
	for _, op := range ops {
		call := porcupine.Operation{Input: op, Call: int64(op.Call), Return: int64(op.Return)}
		if op.Outcome != OK {
			if op.Action == Pass || op.Action == Get {
				continue
			}
			// A failed change takes effect at any later time, or after all the others, which is never.
			call.Return = math.MaxInt64
		}
		calls = append(calls, call)
	}
	result, search := porcupine.CheckOperationsVerbose(numberModel, calls, searchTime)
	if result == porcupine.Ok {
		return nil
	}
	return []Violation{{Linearizable, name, aroundDeadEnd(calls, search)}}
}

// aroundDeadEnd returns the calls near the point beyond which no order was found.
func aroundDeadEnd(calls []porcupine.Operation, search porcupine.LinearizationInfo) (ops []Op) {
	ordered := 0
	for _, partial := range slices.Concat(search.PartialLinearizations()...) {
		ordered = max(ordered, len(partial))
	}
	for _, call := range calls[max(ordered-shownCalls/2, 0):min(ordered+shownCalls/2, len(calls))] {
		ops = append(ops, call.Input.(Op))
	}
	slices.SortFunc(ops, func(a, b Op) int { return cmp.Compare(a.Call, b.Call) })
	return ops
}
