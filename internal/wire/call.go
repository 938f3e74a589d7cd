// Package wire sends steps to Redis. Steps that arrive while others are in flight leave
// together, fused into one script, and one WAIT confirms them all.
package wire

import (
	"time"

	"github.com/relock-go/relock/internal/schedule"
	"github.com/relock-go/relock/lua"
)

const (
	// Timeout bounds one attempt, whatever timeouts the go-redis client has.
	Timeout = 2 * time.Second
	// Patience is how long a call that a caller waits for goes on starting new attempts.
	Patience = 3 * time.Second
)

// Call is one step of a script. The sender must not touch it until its Receiver is called.
type Call struct {
	Script *lua.Script
	Step   string
	Keys   []string // the first decides the node
	Args   []string
	// ExtraCost is work beyond that of the script's typical step.
	ExtraCost int
	// Confirm makes an OK count only once the replicas have it.
	Confirm bool
	// Background calls are not retried once the Link is closed.
	Background bool
	// Unhurried calls wait a moment for others like them, instead of costing a round trip each.
	Unhurried bool
	// RetryUntil makes the Link send the call again after a failure that may heal.
	RetryUntil time.Time
	// Next runs straight after this call, in the same script.
	Next *Call
	// Receiver, if any, is called once with the result. It must not block.
	Receiver Receiver

	Result

	asking    bool // follows an ASK redirect
	load      bool // brings the script's source
	alone     bool // shares its script only with calls on the same keys
	redirects int
	retry     *retry
}

// Receiver takes a finished call.
type Receiver interface{ Answered(*Call) }

// ReceiverFunc makes a function a Receiver.
type ReceiverFunc func(*Call)

// Answered calls f.
func (f ReceiverFunc) Answered(c *Call) { f(c) }

// Result is how a call ended.
type Result struct {
	Reply
	// Err matches ErrInvalid or ErrUnavailable.
	Err error
	// SentAt is no later than the start of the attempt that ended the call.
	SentAt time.Time
	// Permanent says that sending the call again would not help.
	Permanent bool
	// Ran says that an attempt whose reply is not the one given may have taken effect.
	Ran bool
	// Stray says that a copy may still be on its way to Redis.
	Stray bool
	// Partial says that the step took effect on too few servers to count, and is to be undone.
	Partial bool
}

// Status is a step's verdict, as prelude.lua numbers them.
type Status int

// The statuses.
const (
	Gone Status = iota
	OK
	Busy
	Deadlock
	failed
)

// Reply is a status, then the numbers and the strings that followed it, each in order.
type Reply struct {
	Status Status
	Ints   []int64
	Texts  []string
}

// The numbers of a grant.
const (
	Token = iota
	// Room is the permits left, from a semaphore.
	Room
	// Inherited is 1 if a lock's token is an enclosing hold's.
	Inherited = Room
)

// The numbers of a refusal.
const (
	RetryMillis = iota
	Place
	Rivals
)

// The strings of a refusal.
const (
	Holder = iota
	Ahead
)

// Int returns a number of the reply, or 0 if the step left it out.
func (r *Reply) Int(i int) int64 {
	if i < len(r.Ints) {
		return r.Ints[i]
	}
	return 0
}

// Text returns a string of the reply, or "" if the step left it out.
func (r *Reply) Text(i int) string {
	if i < len(r.Texts) {
		return r.Texts[i]
	}
	return ""
}

func parseReply(value any) (reply Reply) {
	list, ok := value.([]any)
	if ok && len(list) > 0 {
		value, list = list[0], list[1:]
		reply.Ints = make([]int64, 0, len(list))
	}
	status, ok := value.(int64)
	if !ok {
		return Reply{Status: failed, Texts: []string{"unexpected reply"}}
	}
	reply.Status = Status(status)
	for _, item := range list {
		switch item := item.(type) {
		case int64:
			reply.Ints = append(reply.Ints, item)
		case string:
			reply.Texts = append(reply.Texts, item)
		}
	}
	return reply
}

// Resent reports whether the call failed at least once, and so left its chain behind.
func (c *Call) Resent() bool { return c.retry != nil }

func (c *Call) cost() int { return c.Script.Cost + c.ExtraCost }

func (c *Call) finish() {
	if c.Receiver != nil {
		c.Receiver.Answered(c)
	}
}

// retry is the state of a call that has been put off at least once.
type retry struct {
	link  *Link
	call  *Call
	task  schedule.Task
	since time.Time
	count int
}
