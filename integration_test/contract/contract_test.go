// Package contract_test holds every kind of lock to the same promises, on every topology.
//
// A subtest is named for its topology, kind and promise:
//
//	go test -run 'TestCluster/fair/LostReleaseReply'
package contract_test

import (
	"context"
	"net"
	"slices"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/integration_test/testbed/expect"
)

// parallelTests is high because nearly every test sleeps on a lease.
const parallelTests = 60

func TestMain(m *testing.M) {
	if testbed.HasRealServer() {
		testbed.MainParallel(m, parallelTests)
	} else {
		testbed.Main(m) // miniredis runs Lua too slowly for more
	}
}

// promise is one test, run for each kind that has the traits it needs.
type promise struct {
	name  string
	needs trait
	check func(*world)
}

var promises = slices.Concat(
	ownerPromises, timePromises, lossPromises, repeatPromises, errorPromises, wakingPromises,
	fencingPromises, closePromises, limitPromises, inspectionPromises,
)

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// topology is the servers that one top-level test's subtests share, each under names of its own.
type topology struct {
	// connect returns a client for each independent deployment. The dialer may be nil.
	connect func(dialer) []redis.UniversalClient
	masters testbed.Group
	cluster bool
}

func independent(servers ...*testbed.Server) topology {
	return topology{masters: servers, connect: func(dial dialer) (clients []redis.UniversalClient) {
		for _, server := range servers {
			clients = append(clients, redis.NewClient(&redis.Options{Addr: server.Addr(), Dialer: dial}))
		}
		return clients
	}}
}

func TestSingleServer(t *testing.T) {
	independent(testbed.Start(t)).run(t, kinds)
}

func TestSentinel(t *testing.T) {
	group := testbed.StartSentinel(t)
	// A busy machine must not be taken for a dead master.
	for _, sentinel := range group.Sentinels {
		set := sentinel.Redis(t).Do(t.Context(), "SENTINEL", "SET", testbed.MasterName, "down-after-milliseconds", 60_000)
		require.NoError(t, set.Err())
	}
	topology{masters: group.Nodes[:1], connect: func(dial dialer) []redis.UniversalClient {
		options := group.Options()
		options.Dialer = dial
		return []redis.UniversalClient{redis.NewFailoverClient(options)}
	}}.run(t, kinds)
}

func TestCluster(t *testing.T) {
	const masters = 3
	cluster := testbed.StartCluster(t, masters, 1)
	for _, node := range cluster.Nodes {
		require.NoError(t, node.Redis(t).ConfigSet(t.Context(), "cluster-node-timeout", "60000").Err())
	}
	topology{cluster: true, masters: cluster.Nodes[:masters], connect: func(dial dialer) []redis.UniversalClient {
		options := cluster.Options()
		options.Dialer = dial
		return []redis.UniversalClient{redis.NewClusterClient(options)}
	}}.run(t, kinds)
}

func TestRedlock(t *testing.T) {
	independent(testbed.StartGroup(t, 5)...).run(t, []kind{redlockKind})
}

func (top topology) run(t *testing.T, kinds []kind) {
	view := newView(t, top)
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() {
		view.close()
		// go-redis goes on redialling for a while after it is closed.
		expect.Eventually(t, nil, func() error { return goleak.Find(before) }, "goroutines left")
	})
	// A test's load grows with the number of deployments that each of its calls goes to.
	running := make(chan struct{}, parallelTests/len(view.deployments))
	for _, promise := range promises {
		for _, kind := range kinds {
			if !kind.has(promise.needs &^ busy) {
				continue
			}
			t.Run(kind.name+"/"+promise.name, func(t *testing.T) {
				if promise.needs&busy == 0 {
					t.Parallel()
				}
				running <- struct{}{}
				t.Cleanup(func() { <-running })
				promise.check(newWorld(t, top, view, kind))
			})
		}
	}
}
