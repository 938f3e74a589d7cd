//go:build unix

package cli

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/integration_test/testbed"
	"github.com/relock-go/relock/rlock"
)

const (
	exitNo          = 1
	exitUsage       = 64
	exitInvalid     = 65
	exitUnavailable = 69
	exitBusy        = 75
	exitLost        = 76

	javaOwner = "8743c9c0-0795-4907-87fd-6c719a6b4586:41"
)

// fixture runs relock in a folder of its own. REDIS_URL always names a server that the
// test started, so that nothing falls back to the default address.
type fixture struct {
	*testing.T
	server *testbed.Server
	rdb    redis.UniversalClient
	dir    string
	env    []string
}

func newFixture(t *testing.T, serverArgs ...string) fixture {
	parallel(t)
	server := testbed.StartReal(t, serverArgs...)
	f := fixtureOn(t, server.Addr(), server.Redis(t))
	f.server = server
	return f
}

func fixtureOn(t *testing.T, address string, rdb redis.UniversalClient) fixture {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "RELOCK_") || strings.HasPrefix(entry, "REDIS")
	})
	path := filepath.Dir(binary(t)) + string(os.PathListSeparator) + os.Getenv("PATH")
	env = append(env, "REDIS_URL="+address, "PATH="+path, "GORACE=atexit_sleep_ms=0")
	return fixture{T: t, rdb: rdb, dir: t.TempDir(), env: env}
}

func (f fixture) with(env ...string) fixture {
	f.env = slices.Concat(f.env, env)
	return f
}

func (f fixture) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = f.dir, f.env
	return cmd
}

func (f fixture) start(args ...string) *process {
	f.Helper()
	return start(f.T, f.command(binary(f.T), args...))
}

func (f fixture) relock(args ...string) result {
	f.Helper()
	return f.start(args...).finish()
}

// script starts "relock run ARGS -- sh -c SCRIPT".
func (f fixture) script(args, script string) *process {
	f.Helper()
	return f.start(slices.Concat([]string{"run"}, strings.Fields(args), []string{"--", "sh", "-c", script})...)
}

// ready is script, for one that prints "ready" when it is.
func (f fixture) ready(args, script string) *process {
	f.Helper()
	p := f.script(args, script)
	p.stdout.await(f.T, "ready")
	return p
}

// holder returns a run that holds its lock until it is finished.
func (f fixture) holder(args string) *process {
	f.Helper()
	return f.ready(args, "echo ready; cat")
}

// try returns the exit code of one attempt on a lock.
func (f fixture) try(args string) int {
	f.Helper()
	return f.script("--wait 0 "+args, "true").finish().code
}

func (f fixture) client() *rlock.Client {
	client, err := rlock.NewClient(f.rdb)
	require.NoError(f, err)
	f.Cleanup(func() { client.Close() })
	return client
}

func (f fixture) awaitWaiters(name string, n int) {
	f.Helper()
	client := f.client()
	eventually(f.T, "waiters on "+name, func() bool {
		info, err := client.Inspect(f.Context(), name)
		return err == nil && max(info.Waiters, info.Listeners) == n
	})
}

func (f fixture) do(args ...any) {
	f.Helper()
	require.NoError(f, f.rdb.Do(f.Context(), args...).Err())
}

// javaLock writes a hash as Redisson would.
func (f fixture) javaLock(name string, fields ...any) {
	require.NoError(f, f.rdb.HSet(f.Context(), name, fields...).Err())
	f.do("EXPIRE", name, 600)
}

func (f fixture) keys() []string {
	keys, err := f.rdb.Keys(f.Context(), "*").Result()
	require.NoError(f, err)
	return keys
}

// lines returns the lines of a file in the fixture's folder.
func (f fixture) lines(file string) []string {
	data, err := os.ReadFile(filepath.Join(f.dir, file))
	require.NoError(f, err)
	return strings.Fields(string(data))
}

type lockJSON struct {
	Name       string
	NameBase64 []byte `json:"name_base64"`
	Kind       string
	TTL        int64 `json:"ttl_ms"`
	Waiters    int
	Limit      int
	Available  int
	Holders    []struct {
		ID, Kind, Owner, Host, Label string
		PID, Depth                   int
		Goroutine, Token             int64
		Java                         bool
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func (f fixture) show(name string) lockJSON {
	f.Helper()
	return decode[lockJSON](f.T, f.relock("show", "--json", name).ok(f.T))
}

// list returns the kind of each lock that ls finds.
func (f fixture) list(args ...string) map[string]string {
	f.Helper()
	listing := f.relock(append([]string{"ls", "--json"}, args...)...)
	require.Zero(f, listing.code, listing.stderr)
	kinds := map[string]string{}
	for _, lock := range decode[[]lockJSON](f.T, listing.stdout) {
		require.NotContains(f, kinds, lock.Name)
		kinds[lock.Name] = lock.Kind
	}
	return kinds
}
