package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/relock-go/relock/cmd/relock/internal/server"
)

const (
	roundTrips    = 11
	slowRoundTrip = 10 * time.Millisecond
)

// examineMaster reads INFO rather than CONFIG, which managed services hide.
func examineMaster(ctx context.Context, master *redis.Client) []finding {
	greeting, err := server.Hello(ctx, master)
	if err != nil {
		return []finding{fault(err.Error(), "make this master reachable from here").of("connection")}
	}
	findings := []finding{checkVersion(greeting).of("version")}
	if info := master.InfoMap(ctx); info.Err() != nil {
		findings = append(findings, warning("cannot read eviction policy or replicas: "+info.Err().Error(),
			"allow +info; until then, pin the number of replicas with rlock.WithReplicas").of("info"))
	} else {
		findings = append(findings,
			checkEviction(info.Val()["Memory"]).of("eviction"),
			checkReplicas(ctx, master, info.Val()["Replication"]).of("replicas"))
	}
	return append(findings, checkRoundTrip(ctx, master).of("round trip"))
}

func checkVersion(greeting server.Greeting) finding {
	const advice = "use Redis 6.2 or later, or Valkey"
	var major, minor int
	if _, err := fmt.Sscanf(greeting.Version, "%d.%d", &major, &minor); err != nil {
		return warning("the server does not give its version", advice)
	}
	if major < 6 || (major == 6 && minor < 2) {
		return fault(greeting.Server+" "+greeting.Version, advice)
	}
	return fine("%s %s", greeting.Server, greeting.Version)
}

func checkEviction(memory map[string]string) finding {
	const advice = "set maxmemory-policy noeviction, or keep locks on a server of their own"
	switch policy := memory["maxmemory_policy"]; {
	case policy == "noeviction":
		return fine("noeviction")
	case policy == "":
		return warning("the server does not give its policy", advice)
	case memory["maxmemory"] == "0":
		return warning(policy+" would evict held locks once maxmemory is set", advice)
	default:
		return fault(policy+" evicts held locks when memory is full", advice)
	}
}

func checkReplicas(ctx context.Context, master *redis.Client, replication map[string]string) finding {
	if replication["role"] == "slave" {
		return fault("this server is a replica", "give the address of its master, or of Sentinel")
	}
	online := 0
	for name, state := range replication {
		if strings.HasPrefix(name, "slave") && strings.Contains(state, "state=online") {
			online++
		}
	}
	if online == 0 {
		return fine("none; locks do not survive the loss of this server")
	}

	// WAIT covers only what its own connection has sent to replicas. A message stores nothing.
	pipe := master.Pipeline()
	pipe.Publish(ctx, companion(lockChannel, probeName()), "0")
	wait := pipe.Do(ctx, "WAIT", 1, 1000)
	_, _ = pipe.Exec(ctx)
	switch acks, err := wait.Int(); {
	case err != nil:
		return warning(fmt.Sprintf("%d online, but WAIT is refused: %v", online, err), "allow +wait, or a failover can lose a grant")
	case acks == 0:
		return fault(fmt.Sprintf("%d online, but none acknowledges, so no lock can be granted", online), "repair or detach the replicas")
	}
	return fine("%d online; each grant waits for one", online)
}

func checkRoundTrip(ctx context.Context, master *redis.Client) finding {
	times := make([]time.Duration, roundTrips)
	for i := range times {
		start := time.Now()
		if err := master.Ping(ctx).Err(); err != nil && !redis.IsPermissionError(err) {
			return fault(err.Error(), "check the network and the server's load")
		}
		times[i] = time.Since(start).Round(time.Microsecond)
	}
	slices.Sort(times)
	median := times[roundTrips/2]
	detail := fmt.Sprintf("median %v, worst %v", median, times[roundTrips-1])
	if median > slowRoundTrip {
		return warning(detail, fmt.Sprintf("one lock can change hands at most %d times a second; move Redis closer", time.Second/median))
	}
	return fine("%s", detail)
}
