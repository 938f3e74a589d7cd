// Package format_test pins what Relock stores and publishes, as docs/format.md describes it.
// Running processes of other versions, and Redisson, depend on every line that these tests expect.
package format_test

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const patience = 30 * time.Second

// A scene is a Client on an empty server, and a view of all that it leaves there.
type scene struct {
	t        *testing.T
	server   *testbed.Server
	rdb      *redis.Client
	client   *rlock.Client
	listener *redis.PubSub
	ids      []string // in order of issue
}

func newScene(t *testing.T, opts ...rlock.ClientOption) *scene {
	t.Parallel()
	s := &scene{t: t, server: testbed.StartReal(t)}
	s.rdb = s.server.Redis(t)
	s.client = s.newClient(&redis.Options{Addr: s.server.Addr()}, opts...)
	s.listener = s.rdb.PSubscribe(t.Context(), "*")
	t.Cleanup(func() { s.check(s.listener.Close()) })
	_, err := s.listener.Receive(t.Context())
	s.check(err)
	return s
}

// newClient's watchdog of an hour shows in TTLs, and never runs during a test.
func (s *scene) newClient(options *redis.Options, opts ...rlock.ClientOption) *rlock.Client {
	rdb := redis.NewClient(options)
	client, err := rlock.NewClient(rdb, append(opts, rlock.WithWatchdog(time.Hour))...)
	s.check(err)
	s.t.Cleanup(func() {
		s.check(client.Close())
		s.check(rdb.Close())
	})
	return client
}

func (s *scene) check(err error) {
	s.t.Helper()
	require.NoError(s.t, err)
}

func (s *scene) held(hold *rlock.Hold, err error) *rlock.Hold {
	s.t.Helper()
	s.check(err)
	return hold
}

func (s *scene) done(changed bool, err error) {
	s.t.Helper()
	s.check(err)
	require.True(s.t, changed)
}

func (s *scene) as(owner string) context.Context { return rlock.WithOwner(s.t.Context(), owner) }

// inBackground starts an acquire that has to wait. The function it returns waits for the grant.
func (s *scene) inBackground(acquire func() (*rlock.Hold, error)) func() *rlock.Hold {
	var hold *rlock.Hold
	result := make(chan error, 1)
	go func() {
		var err error
		hold, err = acquire()
		result <- err
	}()
	return func() *rlock.Hold {
		s.t.Helper()
		s.check(<-result)
		return hold
	}
}

// expectStored waits until the server holds exactly this: a line for each key, and an indented one
// for each field or member. Times are rounded to minutes, and ids are numbered in order of issue.
func (s *scene) expectStored(want string) {
	s.t.Helper()
	want = strings.TrimSpace(strings.ReplaceAll(want, "\t", ""))
	known := s.ids
	got := s.dump()
	for deadline := time.Now().Add(patience); got != want && time.Now().Before(deadline); got = s.dump() {
		time.Sleep(10 * time.Millisecond)
		s.ids = known // the ids of a passing state get no number
	}
	require.Equal(s.t, want, got)
}

// expectPublished checks every message since it was last called, each as "channel payload".
func (s *scene) expectPublished(want ...string) {
	s.t.Helper()
	const end = "end"
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	s.check(s.rdb.Publish(ctx, end, "").Err())
	var got []string
	for {
		message, err := s.listener.ReceiveMessage(ctx)
		s.check(err)
		if message.Channel == end {
			require.Equal(s.t, want, got)
			return
		}
		got = append(got, s.nameIDs(message.Channel)+" "+message.Payload)
	}
}

func (s *scene) dump() string {
	keys, err := s.rdb.Keys(s.t.Context(), "*").Result()
	s.check(err)
	blocks := make([]string, len(keys))
	for i, key := range keys {
		blocks[i] = s.describe(key)
	}
	s.learnIDs(strings.Join(blocks, "\n"))
	for i, block := range blocks {
		lines := strings.Split(nameTimes(s.nameIDs(block)), "\n")
		if strings.Contains(lines[0], " (hash") {
			slices.Sort(lines[1:])
		}
		blocks[i] = strings.Join(lines, "\n  ")
	}
	slices.Sort(blocks)
	return strings.Join(blocks, "\n")
}

// describe ignores errors: a key that changes while it is read gives a dump that is then taken again.
func (s *scene) describe(key string) string {
	ctx := s.t.Context()
	kind := s.rdb.Type(ctx, key).Val()
	life := "no TTL"
	if ttl := s.rdb.PTTL(ctx, key).Val(); ttl >= 0 {
		life = "TTL " + minutes(ttl)
	}
	lines := []string{fmt.Sprintf("%s (%s, %s)", key, kind, life)}
	switch kind {
	case "string":
		lines = append(lines, s.rdb.Get(ctx, key).Val())
	case "list":
		lines = append(lines, s.rdb.LRange(ctx, key, 0, -1).Val()...)
	case "hash":
		for field, value := range s.rdb.HGetAll(ctx, key).Val() {
			lines = append(lines, fmt.Sprintf("%s = %q", field, value))
		}
	case "zset":
		for _, entry := range s.rdb.ZRangeWithScores(ctx, key, 0, -1).Val() {
			lines = append(lines, fmt.Sprintf("%q @ %.0f", entry.Member, entry.Score))
		}
	}
	return strings.Join(lines, "\n")
}

var (
	idPattern     = regexp.MustCompile(`~[A-Z2-7]{13}\.[0-9a-z]+`)
	clientPattern = regexp.MustCompile(`~[A-Z2-7]{13}`)
	timePattern   = regexp.MustCompile(`\b\d{13}(\d{3})?\b`)
)

func (s *scene) learnIDs(text string) {
	found := idPattern.FindAllString(text, -1)
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	for _, id := range found {
		if !slices.Contains(s.ids, id) {
			s.ids = append(s.ids, id)
		}
	}
}

func (s *scene) nameIDs(text string) string {
	text = idPattern.ReplaceAllStringFunc(text, func(id string) string {
		return fmt.Sprintf("~client.%d", slices.Index(s.ids, id)+1)
	})
	return clientPattern.ReplaceAllString(text, "~client")
}

func nameTimes(text string) string {
	return timePattern.ReplaceAllStringFunc(text, func(digits string) string {
		n, _ := strconv.ParseInt(digits, 10, 64) // the pattern allows nothing else
		if len(digits) == 16 {
			return "<µs " + minutes(time.Until(time.UnixMicro(n))) + ">"
		}
		return "<ms " + minutes(time.Until(time.UnixMilli(n))) + ">"
	})
}

func minutes(d time.Duration) string { return fmt.Sprintf("%+dm", d.Round(time.Minute)/time.Minute) }
