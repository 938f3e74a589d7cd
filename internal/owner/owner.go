// Package owner says who is calling, and gives out the ids of holds and waiters.
package owner

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/petermattis/goid"

	"github.com/relock-go/relock/internal/errs"
)

// MaxBytes bounds an owner id and a label.
const MaxBytes = 512

// Key is the context key of an explicit owner.
type Key struct{}

// With makes id the owner of calls under the context.
func With(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, Key{}, id)
}

// Fresh returns an owner id that nobody else has.
func Fresh() string { return process() + randomPart() + randomPart() }

// Identity is one Client's part of its owners and ids.
type Identity struct {
	ownerPrefix string // host:pid:random:
	idPrefix    string // ~random.
	issued      atomic.Uint64
}

// NewIdentity fails if goroutines cannot be told apart, which would merge owners.
func NewIdentity() (*Identity, error) {
	random := randomPart()
	return &Identity{ownerPrefix: process() + random + ":", idPrefix: "~" + random + "."}, checkGoroutineIDs()
}

// Of returns the caller's owner id. A private owner is a goroutine of this Client,
// so nothing can hold a lock in its name without the Client knowing.
func (i *Identity) Of(ctx context.Context) (id string, private bool, err error) {
	id, explicit := ctx.Value(Key{}).(string)
	switch {
	case !explicit:
		return withNumber(i.ownerPrefix, uint64(goid.Get()), 10), true, nil
	case id == "" || len(id) > MaxBytes:
		err = errs.Invalidf("an owner id must have 1 to %d bytes, not %d", MaxBytes, len(id))
	case id == "mode" || id[0] == '~' || strings.HasSuffix(id, ":write"):
		err = errs.Invalidf(`the owner id %q is reserved: it may not be "mode", start with "~" or end in ":write"`, id)
	}
	return id, false, err
}

// NextID returns an id for a hold, ticket or receipt that no Client ever repeats.
func (i *Identity) NextID() string { return withNumber(i.idPrefix, i.issued.Add(1), 36) }

// Issued reports whether an id came from NextID.
func (i *Identity) Issued(id string) bool { return strings.HasPrefix(id, i.idPrefix) }

// String is unique to the Client.
func (i *Identity) String() string { return i.idPrefix }

var (
	goOwner   = regexp.MustCompile(`^(.*):(\d+):(?:[A-Z2-7]{13}:(\d+)|[A-Z2-7]{26})$`)
	javaOwner = regexp.MustCompile(`^[0-9a-f-]{36}:(\d+)$`)
)

// Parse returns what an id made by this package or by Redisson says of its owner.
func Parse(id string) (host string, pid int, goroutine int64) {
	if match := goOwner.FindStringSubmatch(id); match != nil {
		host = match[1]
		pid, _ = strconv.Atoi(match[2])
		goroutine, _ = strconv.ParseInt(match[3], 10, 64)
	} else if match := javaOwner.FindStringSubmatch(id); match != nil {
		goroutine, _ = strconv.ParseInt(match[1], 10, 64)
	}
	return host, pid, goroutine
}

func withNumber(prefix string, n uint64, base int) string {
	var digits [20]byte
	return prefix + string(strconv.AppendUint(digits[:0], n, base))
}

// randomPart has 65 random bits.
func randomPart() string { return rand.Text()[:13] }

var process = sync.OnceValue(func() string {
	host, _ := os.Hostname() // only for people to read
	return fmt.Sprintf("%s:%d:", host, os.Getpid())
})

// goid reads the runtime's private memory, whose layout a new Go release may change.
var checkGoroutineIDs = sync.OnceValue(func() error {
	stack := make([]byte, 64)
	stack = stack[:runtime.Stack(stack, false)]
	if !bytes.HasPrefix(stack, fmt.Appendf(nil, "goroutine %d ", goid.Get())) {
		return errs.Invalidf("goroutine ids are unreadable under %s: update github.com/petermattis/goid", runtime.Version())
	}
	return nil
})
