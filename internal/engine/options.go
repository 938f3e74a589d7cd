package engine

import (
	"reflect"
	"strconv"
	"time"

	"github.com/relock-go/relock/internal/errs"
	"github.com/relock-go/relock/internal/owner"
)

const (
	// MinLease is the shortest lease that leaves time to use it.
	MinLease = 10 * time.Millisecond
	// MaxSpan bounds leases and the watchdog, so that adding to one cannot overflow.
	MaxSpan = 100 * 365 * 24 * time.Hour
	// MaxCount bounds the permits of one call and the members of a Multi.
	MaxCount = 10_000
)

// Options are the settings of one acquire. A nil duration was not given.
type Options struct {
	Wait, Lease, MinHold, MaxHold *time.Duration
	Fenced, NonReentrant          bool
	Label                         string
}

// Apply returns base with opts applied.
func Apply[O ~func(*Options)](base Options, opts []O) Options {
	if len(opts) == 0 {
		return base
	}
	applied := base
	for _, opt := range opts {
		if opt != nil {
			opt(&applied)
		}
	}
	return applied
}

// Single returns defaults for a call that makes one attempt unless it passes Wait itself.
func (o Options) Single() Options {
	o.Wait = &noWait
	return o
}

var noWait time.Duration

func (o *Options) single() bool { return o.Wait != nil && *o.Wait == 0 }

func (o *Options) check(kind *Kind) error {
	switch {
	case o.Wait != nil && *o.Wait < 0:
		return errs.Invalidf("Wait(%v) is negative", *o.Wait)
	case len(o.Label) > owner.MaxBytes:
		return errs.Invalidf("a label may have %d bytes, not %d", owner.MaxBytes, len(o.Label))
	case !kind.Leased && (o.Lease != nil || o.MaxHold != nil):
		return errs.Invalidf("Lease and MaxHold cannot apply to a %s", kind.Name)
	case o.MinHold != nil && !kind.MinHold:
		return errs.Invalidf("MinHold applies only to plain and fair locks")
	case o.Fenced && !kind.Exclusive:
		return errs.Invalidf("Fenced applies only to exclusive locks")
	case o.NonReentrant && !kind.Owned:
		return errs.Invalidf("NonReentrant cannot apply to a %s", kind.Name)
	case o.MinHold != nil && (*o.MinHold < 0 || *o.MinHold > MaxSpan):
		return errs.Invalidf("MinHold(%v) must be from 0 to 100 years", *o.MinHold)
	}
	if o.Lease != nil {
		if err := CheckSpan("Lease", *o.Lease, MinLease); err != nil {
			return err
		}
	}
	if o.MaxHold != nil {
		return CheckSpan("MaxHold", *o.MaxHold, MinLease)
	}
	return nil
}

// CheckSpan rejects a duration below least or above MaxSpan.
func CheckSpan(what string, d, least time.Duration) error {
	if d < least || d > MaxSpan {
		return errs.Invalidf("%s(%v) must be from %v to 100 years", what, d, least)
	}
	return nil
}

// IsNil reports whether an interface holds nothing, or a nil pointer.
func IsNil(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil()
}

// Millis writes a duration for Redis, rounded up.
func Millis(d time.Duration) string {
	return strconv.FormatInt((d + time.Millisecond - 1).Milliseconds(), 10)
}
