package primitives_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed/expect"
	"github.com/relock-go/relock/rfair"
	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
	"github.com/relock-go/relock/semaphore"
	"github.com/relock-go/relock/semaphore/latch"
)

// use is one way to use a name. Uses of one family share a format, and so may meet on a name.
type use struct {
	kind, family string
	enter        entrance
}

var uses = []use{
	{"plain", "exclusive", plainLock},
	{"fair", "exclusive", fairLock},
	{"read", "read-write", readLock},
	{"write", "read-write", writeLock},
	{"given limit", "permits", onlyPermit},
	{"stored limit", "number", storedPermit},
	{"counter", "number", counterPermit},
	{"latch", "number", latchOpening},
}

// snapshot is every key's serialised value, but for receipts.
func (w *world) snapshot() map[string]string {
	dumps := map[string]string{}
	for _, key := range w.keys() {
		if !strings.HasPrefix(key, "relock:receipt") {
			dumps[key] = expect.That(w.rdb.Dump(w.ctx, key).Result()).OK(w.t)
		}
	}
	return dumps
}

// requireForeign checks that every use outside a family is refused without waiting, and changes nothing.
func (w *world) requireForeign(family string) {
	before := w.snapshot()
	for _, intruder := range uses {
		if intruder.family != family {
			err := w.start(intruder.enter(w.c)).result().Err
			require.ErrorIs(w.t, err, rlock.ErrInvalid, intruder.kind)
			require.ErrorContains(w.t, err, name)
		}
	}

	changes := map[string][]func() (bool, error){
		"exclusive":  {func() (bool, error) { return rfair.New(w.c, name).ForceUnlock(w.ctx) }},
		"read-write": {func() (bool, error) { return rreadwrite.New(w.c, name).Write().ForceUnlock(w.ctx) }},
		"number": {
			func() (bool, error) { return semaphore.Open(w.c, name).TrySetLimit(w.ctx, 1) },
			func() (bool, error) { return semaphore.Open(w.c, name).Delete(w.ctx) },
			func() (bool, error) { return semaphore.NewCounter(w.c, name).ReleaseIfExists(w.ctx, 1) },
			func() (bool, error) { return semaphore.NewCounter(w.c, name).Expire(w.ctx, lease) },
			func() (bool, error) { return semaphore.NewCounter(w.c, name).Delete(w.ctx) },
			func() (bool, error) { return latch.New(w.c, name).TrySet(w.ctx, 1) },
			func() (bool, error) { return latch.New(w.c, name).Delete(w.ctx) },
		},
	}
	delete(changes, family)
	for _, ofOneFamily := range changes {
		for _, change := range ofOneFamily {
			expect.That(change()).Fails(w.t, rlock.ErrInvalid)
		}
	}
	require.Equal(w.t, before, w.snapshot())
}

func TestNameHeldByAnotherKindIsInvalidAndUntouched(t *testing.T) {
	t.Parallel()
	for _, first := range uses[:6] {
		t.Run(first.kind, func(t *testing.T) {
			w := newWorld(t)
			if first.family == "number" {
				w.setNumber(1)
			}
			hold := w.take(first.enter(w.client(rlock.WithWatchdog(expect.Forever))))
			w.requireForeign(first.family)
			w.release(hold)
		})
	}
}

func TestNameThatHoldsOtherDataIsInvalidAndUntouched(t *testing.T) {
	t.Parallel()
	data := map[string][]any{
		"text":             {"SET", name, "hello"},
		"fraction":         {"SET", name, "1.5"},
		"padded number":    {"SET", name, "007"},
		"list":             {"RPUSH", name, "1"},
		"sorted set":       {"ZADD", name, "1", "ann"},
		"hash of a count":  {"HSET", name, "visits", "1"},
		"hash with a mode": {"HSET", name, "mode", "read", "pages", "3"},
	}
	for kind, command := range data {
		t.Run(kind, func(t *testing.T) {
			w := newWorld(t)
			require.NoError(t, w.rdb.Do(w.ctx, command...).Err())
			require.NoError(t, w.rdb.Expire(w.ctx, name, expect.Forever).Err())
			w.requireForeign("")
			require.Greater(t, expect.That(w.rdb.PTTL(w.ctx, name).Result()).OK(t), expect.Forever/2)
		})
	}
}

func TestPlainAndFairLocksExcludeEachOther(t *testing.T) {
	w := newWorld(t)
	for _, pair := range [][2]entrance{{plainLock, fairLock}, {fairLock, plainLock}} {
		hold, other := w.take(pair[0](w.c)), w.client()
		waiting := w.enqueue(pair[1](other))
		w.requireBusy(pair[1](w.c))
		w.release(hold)
		w.requireTurns(waiting)
	}
	w.awaitKeys()
}

func TestFreeNameCanChangeItsKind(t *testing.T) {
	w := newWorld(t)
	for _, enter := range []entrance{plainLock, readLock, fairLock, onlyPermit, writeLock, plainLock} {
		w.release(w.take(enter(w.c)))
	}
	w.awaitKeys()
}

// The key names here are the ones in docs/.
func TestKeysFollowThePrefixAndHashTag(t *testing.T) {
	t.Parallel()
	layouts := map[string]struct {
		holder, waiter entrance
		keys           []string
	}{
		"fair": {fairLock, fairLock, []string{
			"redisson_lock_queue:%", "redisson_lock_timeout:%", "relock:places#", "relock:clients#"}},
		"readers wait": {writeLock, readLock, []string{
			"relock:holds#", "relock:deadlines#", "relock:readers#", "relock:turn#", "relock:clients#"}},
		"writers wait": {readLock, writeLock, []string{
			"%:ann:rwlock_timeout:1", "relock:holds#", "relock:deadlines#", "relock:writers#", "relock:clients#"}},
		"given limit":  {onlyPermit, onlyPermit, []string{"relock:places#", "relock:clients#"}},
		"stored limit": {storedPermit, storedPermit, []string{"%:timeout", "relock:places#", "relock:clients#"}},
	}
	prefixes := map[string]*strings.Replacer{
		"app:":  strings.NewReplacer("%", "{app:job}", "#", ":{app:job}"),
		"{eu}:": strings.NewReplacer("%", "{eu}:job", "#", "={eu}:job"),
	}
	for kind, layout := range layouts {
		for prefix, expand := range prefixes {
			t.Run(kind+" under "+prefix, func(t *testing.T) {
				w := newWorld(t)
				w.c = w.client(rlock.WithPrefix(prefix))
				if kind == "stored limit" {
					w.storedLimit(1)(w.c)
				}
				hold := expect.That(layout.holder(w.c)(rlock.WithOwner(w.ctx, "ann"))).OK(t)
				next := w.enqueue(layout.waiter(w.c))

				want := []string{prefix + name}
				for _, key := range layout.keys {
					want = append(want, expand.Replace(key))
				}
				w.awaitKeys(want...)
				w.release(hold)
				w.requireTurns(next)
			})
		}
	}
}
