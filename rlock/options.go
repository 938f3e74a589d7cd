package rlock

import (
	"time"

	"github.com/relock-go/relock/internal/engine"
)

// Option is a setting of one acquire. Given to a constructor, it is a default for each call.
type Option func(*engine.Options)

// Wait bounds the waiting, after which the call fails with [ErrBusy]. Wait(0) is one attempt.
// By default Lock waits until its context ends, and TryLock does not wait.
func Wait(d time.Duration) Option { return func(o *engine.Options) { o.Wait = &d } }

// Lease gives the hold a fixed lease of at least 10 ms, in place of the watchdog's renewals.
// The holder is told a little early, to allow for clock drift: 1% and up to 21 ms.
func Lease(d time.Duration) Option { return func(o *engine.Options) { o.Lease = &d } }

// MinHold keeps everyone out for d from the grant, the owner too, through a release or a crash.
// It stops a quick cron job from running again on the next host. Plain and fair locks only.
func MinHold(d time.Duration) Option { return func(o *engine.Options) { o.MinHold = &d } }

// MaxHold ends the hold as lost after d, so that a stuck holder is not renewed for ever.
func MaxHold(d time.Duration) Option { return func(o *engine.Options) { o.MaxHold = &d } }

// Fenced gives an outermost exclusive hold a [Hold.Token] greater than all before it.
// The lock's counter then stays in Redis.
func Fenced() Option { return func(o *engine.Options) { o.Fenced = true } }

// NonReentrant makes the call fail with [ErrDeadlock] if its owner already holds the lock.
func NonReentrant() Option { return func(o *engine.Options) { o.NonReentrant = true } }

// Label stores up to 512 bytes with the hold, for Inspect and observers to show.
func Label(text string) Option { return func(o *engine.Options) { o.Label = text } }
