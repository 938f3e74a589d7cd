package format_test

import (
	"testing"
	"time"

	"github.com/relock-go/relock/rlock"
	"github.com/relock-go/relock/rreadwrite"
)

func TestReaders(t *testing.T) {
	s := newScene(t)
	reads := rreadwrite.New(s.client, "doc").Read()
	holds := []*rlock.Hold{
		s.held(reads.Lock(s.as("ann"), rlock.Label("report"))),
		s.held(reads.Lock(s.as("ann"))),
		s.held(reads.Lock(s.as("bob"), rlock.Lease(2*time.Hour))),
	}
	s.expectStored(`
		doc (hash, TTL +120m)
		  ann = "2"
		  bob = "1"
		  mode = "read"
		relock:deadlines:{doc} (zset, TTL +120m)
		  "~client.1" @ <ms +60m>
		  "~client.2" @ <ms +60m>
		  "~client.3" @ <ms +120m>
		relock:holds:{doc} (hash, TTL +120m)
		  ann = "~client.1"
		  bob = "~client.3"
		  ~client.1 = "<ms +0m> ~client.1 3 annreport"
		  ~client.2 = "<ms +0m> ~client.1 3 ann"
		  ~client.3 = "<ms +0m> ~client.3 3 bob"
		{doc}:ann:rwlock_timeout:1 (string, TTL +60m)
		  1
		{doc}:bob:rwlock_timeout:1 (string, TTL +120m)
		  1`)

	for _, hold := range holds {
		s.check(hold.Release())
	}
	s.expectPublished("redisson_rwlock:{doc} 0")
	s.expectStored(``)
}

func TestWriterAndDowngrade(t *testing.T) {
	s := newScene(t)
	rw := rreadwrite.New(s.client, "{eu}:doc")
	writing := s.held(rw.Write().Lock(s.as("ann"), rlock.Fenced()))
	s.expectStored(`
		redisson_lock_token:{eu}:doc (string, no TTL)
		  <µs +0m>
		relock:deadlines={eu}:doc (zset, TTL +60m)
		  "~client.1" @ <ms +60m>
		relock:holds={eu}:doc (hash, TTL +60m)
		  ann:write = "~client.1"
		  ~client.1 = "<ms +0m> ~client.1 9 ann:write"
		  ~token = "<µs +0m>"
		{eu}:doc (hash, TTL +60m)
		  ann:write = "1"
		  mode = "write"`)

	s.held(rw.Read().Lock(s.as("ann")))
	s.check(writing.Release())
	s.expectPublished("redisson_rwlock:{eu}:doc 1", "redisson_rwlock:{eu}:doc 0")
	s.expectStored(`
		redisson_lock_token:{eu}:doc (string, no TTL)
		  <µs +0m>
		relock:deadlines={eu}:doc (zset, TTL +60m)
		  "~client.2" @ <ms +60m>
		relock:holds={eu}:doc (hash, TTL +60m)
		  ann = "~client.2"
		  ~client.2 = "<ms +0m> ~client.2 3 ann"
		{eu}:doc (hash, TTL +60m)
		  ann = "1"
		  mode = "read"
		{eu}:doc:ann:rwlock_timeout:1 (string, TTL +60m)
		  1`)
}

func TestWaitingReadersAndWriters(t *testing.T) {
	s := newScene(t)
	rw := rreadwrite.New(s.client, "doc")
	hold := s.held(rw.Write().Lock(s.as("ann")))
	const writing = `
		doc (hash, TTL +60m)
		  ann:write = "1"
		  mode = "write"
		relock:clients:{doc} (zset, TTL +0m)
		  "~client" @ <ms +0m>
		relock:deadlines:{doc} (zset, TTL +60m)
		  "~client.1" @ <ms +60m>
		relock:holds:{doc} (hash, TTL +60m)
		  ann:write = "~client.1"
		  ~client.1 = "<ms +0m> ~client.1 9 ann:write"
		relock:readers:{doc} (zset, TTL +0m)
		  "~client.2" @ <µs +0m>
		relock:turn:{doc} (string, TTL +0m)
		  <µs +0m>`
	reader := s.inBackground(func() (*rlock.Hold, error) { return rw.Read().Lock(s.as("bob")) })
	s.expectStored(writing)
	writer := s.inBackground(func() (*rlock.Hold, error) { return rw.Write().Lock(s.as("cyd")) })
	s.expectStored(writing + `
		relock:writers:{doc} (zset, TTL +0m)
		  "~client.3" @ <µs +0m>`)

	s.check(hold.Release())
	s.check(reader().Release())
	s.check(writer().Release())
	s.expectStored(``)
}
