package rlock

import (
	"context"
	"time"

	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/primitive"
)

// Kind is a kind of primitive.
type Kind string

// The kinds that Inspect can tell.
const (
	KindNone Kind = "" // the name is free
	KindLock Kind = "lock"
	// KindFair shows only while the lock has a queue: its hash is a plain lock's.
	KindFair      Kind = "fair"
	KindRead      Kind = "read"
	KindWrite     Kind = "write"
	KindSemaphore Kind = "semaphore"
	// KindNumber is a bare integer: a counter, a latch, an idle stored limit or a user's own data.
	KindNumber Kind = "number"
)

// The kinds that only an [Event] or an [Activity] has.
const (
	KindRedlock Kind = "redlock"
	KindCounter Kind = "counter"
	KindLatch   Kind = "latch"
)

// Info is what Redis had at a name.
type Info struct {
	Name string
	Kind Kind
	// TTL is how long the name would stay taken without another renewal.
	TTL time.Duration
	// Holders lists at most 1,000. Truncated says that there are more. They are read about 100 at
	// a time, so a long list can have some that have left meanwhile, and lack some that have come.
	Holders   []Holder
	Truncated bool
	// Waiters counts the places in a fair, read-write or semaphore queue.
	Waiters int
	// Listeners counts the clients subscribed to the lock's channel: they wait, or lately did.
	Listeners int
	// Limit and Available are a semaphore's. Available is also the value of a [KindNumber].
	Limit, Available int
}

// Holder is one owner of a lock, or one hold of a semaphore's permits.
type Holder struct {
	// ID tells this holding from a later one. It is "" for a Java lock holder.
	ID string
	// Owner is "" for a Java permit, and for a released lock that [MinHold] keeps shut.
	Owner string
	// Host, PID and Goroutine are what the owner id shows. For Java, Goroutine is the thread.
	Host      string
	PID       int
	Goroutine int64
	Java      bool
	Label     string
	Kind      Kind
	// Depth is the re-entry count, or the number of permits.
	Depth int
	// Age is 0 where Redis does not have it, as for Java's holds.
	Age, TTL time.Duration
	Token    int64

	stored    string // the ID as Redis has it
	primitive *primitive.Primitive
}

// Inspect describes whatever lock or semaphore is at name, Java's included, and changes nothing.
// Other data gives [ErrInvalid].
func (c *Client) Inspect(ctx context.Context, name string) (Info, error) {
	return inspect(ctx, primitive.Any.At(c.engine(), name, engine.Options{}))
}

// Break ends the holds of one holder that Inspect showed at name, and wakes the waiters. If that
// holder has gone it reports false, and leaves whoever came after alone. A Java thread that has
// taken the lock anew cannot be told from before. The holder learns as for [Mutex.ForceUnlock].
func (c *Client) Break(ctx context.Context, name string, h Holder) (bool, error) {
	if h.primitive == nil {
		return false, errs.During("break", name, errs.Invalidf("the Holder is not from Inspect"))
	}
	return h.primitive.At(c.engine(), name, engine.Options{}).
		Changed(ctx, engine.Request{Action: "break", Step: "evict", Subject: h.Owner, Detail: h.stored})
}
