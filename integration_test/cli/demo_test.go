//go:build unix

package cli

import (
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const demoPassed = "All 10 scenes passed"

func TestDemoNeedsNoRedisAndSaysSo(t *testing.T) {
	parallel(t)
	// This address cannot be parsed, so the demo passes only by ignoring it.
	output := fixtureOn(t, "unused://", nil).relock("demo").ok(t)
	require.Contains(t, output, "embedded miniredis")
	require.Contains(t, output, "its owner's count is 2")
	require.Contains(t, output, demoPassed)
}

func TestDemoOnARealServerUsesOnlyItsOwnNamesAndLeavesNone(t *testing.T) {
	f := newFixture(t)
	names := f.plantUserData()
	f.do("ACL", "SETUSER", "demo", "on", ">pw", "+@all", "~*relock-demo:*", "resetchannels", "&*relock-demo:*")

	output := f.relock("demo", "--redis", "demo:pw@"+f.server.Addr()).ok(t)
	require.Contains(t, output, "Redis at "+f.server.Addr())
	require.Contains(t, output, demoPassed)
	require.ElementsMatch(t, names, f.keys())
}

func TestInterruptedDemoLeavesNothing(t *testing.T) {
	f := newFixture(t)
	demo := f.start("demo", "--redis", f.server.Addr())
	demo.stdout.await(t, "the lease has")
	demo.signal(syscall.SIGTERM)
	require.Equal(t, 128+15, demo.wait().code)
	eventually(t, "an empty server", func() bool { return len(f.keys()) == 0 })
}

func TestDemoFailsWhenALockIsTakenFromIt(t *testing.T) {
	f := newFixture(t)
	demo := f.start("demo", "--redis", f.server.Addr())
	eventually(t, "the demo to fail", func() bool {
		for _, key := range f.keys() {
			if strings.HasSuffix(key, ":report") {
				f.do("DEL", key)
			}
		}
		return demo.stderr.isClosed()
	})
	demo.wait().fails(t, exitNo, "The watchdog")
}
