// Package rreadwrite is a read-write lock on Redis: Redisson's RReadWriteLock.
package rreadwrite

import (
	"github.com/relock-go/relock/internal/engine"
	"github.com/relock-go/relock/internal/primitive"
	"github.com/relock-go/relock/rlock"
)

// RWMutex is held by any number of readers or by one writer. It is safe to share.
//
// Both sides re-enter. The writer may also read, and downgrades by releasing its write hold
// first; a reader that asks to write gets [rlock.ErrDeadlock]. Neither side starves: a waiting
// writer holds back new readers, except a nested read or one under a live read hold's context,
// and all waiting readers enter between one writer and the next. Each hold has its own lease.
type RWMutex struct{ read, write *rlock.Mutex }

// New returns the read-write lock at name. It does no I/O. opts are defaults for each call on
// either side, except that [rlock.Fenced] is one only for the write side.
func New(c *rlock.Client, name string, opts ...rlock.Option) *RWMutex {
	e, writing := (*engine.Engine)(c), engine.Apply(engine.Options{}, opts)
	reading := writing
	reading.Fenced = false
	return &RWMutex{
		read:  (*rlock.Mutex)(primitive.Read.At(e, name, reading)),
		write: (*rlock.Mutex)(primitive.Write.At(e, name, writing)),
	}
}

// Read returns the shared side. Its ForceUnlock does nothing while there is a writer.
func (rw *RWMutex) Read() *rlock.Mutex { return rw.read }

// Write returns the exclusive side. Its ForceUnlock does nothing while there are only readers.
func (rw *RWMutex) Write() *rlock.Mutex { return rw.write }
