// Package history records what several processes did with their locks, and judges it afterwards.
package history

import (
	"fmt"
	"time"
)

// Instant is a reading of a clock that every process on the machine shares.
type Instant = time.Duration

// Action is the kind of call that an Op made.
type Action string

// These actions take a hold.
const (
	Exclusive Action = "exclusive"
	Shared    Action = "shared"
	Permits   Action = "permits"
)

// Release ends a hold.
const Release Action = "release"

// These actions use the number behind a counter or a latch.
const (
	TrySet    Action = "try-set"
	Add       Action = "add"
	Take      Action = "take"
	CountDown Action = "count-down"
	Pass      Action = "pass"
	Get       Action = "get"
)

// Outcome is how a call ended.
type Outcome string

// A call that ended in anything but OK may still have taken effect.
const (
	Pending     Outcome = "pending" // its process died first
	OK          Outcome = "ok"
	GaveUp      Outcome = "gave up" // busy, or the context ended
	Unavailable Outcome = "unavailable"
	Lost        Outcome = "lost"
	Unexpected  Outcome = "unexpected"
)

// Op is one call to the library.
type Op struct {
	Actor  string // one goroutine, and so one owner
	Serial int    // numbers the actor's calls
	Action Action
	Names  []string // more than one for a Multi
	N      int      `json:",omitempty"` // permits, or the amount to set or add
	Limit  int      `json:",omitempty"`

	Call    Instant
	Return  Instant `json:",omitempty"`
	Outcome Outcome
	Error   string `json:",omitempty"`
	Result  int    `json:",omitempty"` // the number read; for TrySet, 1 if it set

	// Until was read just before the last Hold.Err that returned nil, so the holder
	// was entitled to act from Return to Until. It is 0 if there was no such moment.
	Until      Instant `json:",omitempty"`
	Token      int64   `json:",omitempty"`
	Reentry    bool    `json:",omitempty"`
	OuterToken int64   `json:",omitempty"`
}

func (op Op) String() string {
	text := fmt.Sprintf("%s #%d: %s %d of %q, called %.4f, returned %.4f %s",
		op.Actor, op.Serial, op.Action, op.N, op.Names, op.Call.Seconds(), op.Return.Seconds(), op.Outcome)
	if op.Outcome == OK && (op.Action == TrySet || op.Action == Get) {
		text += fmt.Sprintf(", result %d", op.Result)
	}
	if op.wasValid() {
		text += fmt.Sprintf(", valid until %.4f", op.Until.Seconds())
	}
	if op.Token != 0 {
		text += fmt.Sprintf(", token %d", op.Token)
	}
	if op.Error != "" {
		text += ": " + op.Error
	}
	return text
}

func (op Op) wasValid() bool { return op.Until != 0 }

func (a Action) takesHold() bool { return a == Exclusive || a == Shared || a == Permits }

func (a Action) usesNumber() bool { return !a.takesHold() && a != Release }

func (a Action) mayWait() bool { return a.takesHold() || a == Take || a == Pass }
