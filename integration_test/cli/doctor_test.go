//go:build unix

package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
)

type checkJSON struct{ Check, Node, Status, Detail, Advice string }

// doctor returns the checks, less the round trip, which depends on the machine's load.
func (f fixture) doctor(wantCode int, args ...string) map[string]checkJSON {
	f.Helper()
	r := f.relock(append([]string{"doctor", "--json"}, args...)...)
	require.Equal(f, wantCode, r.code, "%+v", r)
	checks := map[string]checkJSON{}
	for _, c := range decode[struct{ Checks []checkJSON }](f.T, r.stdout).Checks {
		if c.Check != "round trip" {
			checks[strings.TrimSpace(c.Node+" "+c.Check)] = c
		}
	}
	return checks
}

func (f fixture) requireHealthy(args ...string) map[string]checkJSON {
	f.Helper()
	checks := f.doctor(0, args...)
	for _, c := range checks {
		require.Equal(f, "ok", c.Status, "%+v", c)
	}
	return checks
}

func (c checkJSON) require(t *testing.T, status, advice string) {
	t.Helper()
	require.Equal(t, status, c.Status, "%+v", c)
	require.Contains(t, c.Advice, advice)
}

func TestDoctorPassesAHealthyServerAndLeavesNothing(t *testing.T) {
	f := newFixture(t)
	require.Len(t, f.requireHealthy(), 5)
	require.Regexp(t, `round trip +median \d`, f.relock("doctor").ok(t))
	require.Empty(t, f.keys())
}

func TestDoctorFindsEvictionAndAFullServer(t *testing.T) {
	f := newFixture(t, "--maxmemory-policy", "volatile-lru")
	f.doctor(0)["eviction"].require(t, "warn", "noeviction")
	f.do("CONFIG", "SET", "maxmemory", "1gb")
	f.doctor(exitNo)["eviction"].require(t, "fail", "noeviction")

	f.do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	f.do("CONFIG", "SET", "maxmemory", "1")
	f.doctor(exitNo)["locks"].require(t, "fail", "raise maxmemory")
}

func TestFollowingDoctorsAdviceRepairsAnACL(t *testing.T) {
	f := newFixture(t)
	f.do("ACL", "SETUSER", "app", "on", ">pw", "resetchannels", "~app:*", "+@scripting", "+@read", "+@write")
	args := []string{"--redis", "app:pw@" + f.server.Addr(), "--prefix", "app:"}

	checks := f.doctor(exitNo, args...)
	checks["locks"].require(t, "fail", "+time")
	checks["pub/sub"].require(t, "warn", "&redisson_*")
	checks["info"].require(t, "warn", "+info")
	for _, c := range checks {
		for word := range strings.FieldsSeq(c.Advice) {
			if strings.ContainsAny(word[:1], "+~&") {
				f.do("ACL", "SETUSER", "app", strings.TrimRight(word, ",;"))
			}
		}
	}

	f.requireHealthy(args...)
	limited := f.with("REDIS_URL=app:pw@"+f.server.Addr(), "RELOCK_PREFIX=app:")
	limited.holder("job")
	limited.relock("break", "job", "--holder", limited.show("job").Holders[0].ID).ok(t)
}

func TestDoctorChecksReplicas(t *testing.T) {
	parallel(t)
	pair := testbed.StartReplicated(t)
	f, replica := fixtureOn(t, pair.Master.Addr(), pair.Master.Redis(t)), pair.Replica
	require.Contains(t, f.requireHealthy()["replicas"].Detail, "1 online")
	f.doctor(exitNo, "--redis", replica.Addr())["replicas"].require(t, "fail", "its master")

	replica.Freeze()
	defer replica.Thaw()
	f.doctor(exitNo)["replicas"].require(t, "fail", "repair")
}
