//go:build unix

package cli

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/relock-go/relock/rlock"
)

// plantUserData writes keys that are not locks, some of them close to it, and returns their names.
func (f fixture) plantUserData() []string {
	var names []string
	for _, command := range [][]any{
		{"SET", "text", "words"},
		{"SET", "number", 7},
		{"RPUSH", "list", "a"},
		{"ZADD", "ranks", 1, "a"},
		{"HSET", "profile", "name", "Ada"},
		{"HSET", "cart", "sku:12", 1},
		{"HSET", "file", "mode", "read", "size", 3},
	} {
		f.do(command...)
		f.do("EXPIRE", command[1], 600)
		names = append(names, command[1].(string))
	}
	// Redisson's locks always expire, so this is somebody's tally by device and day.
	f.do("HSET", "visits", "0b0e6a52-77f1-4c0e-9d3b-2f5a8c1d9e44:20270102", 5)
	return append(names, "visits")
}

func TestListFindsEveryKindAndNoUserData(t *testing.T) {
	f := newFixture(t)
	require.Equal(t, "[]\n", f.relock("ls", "--json").ok(t))

	f.plantUserData()
	for _, args := range []string{"go:plain", "--read go:read", "--read go:read", "--write go:write", "--limit 2 go:permits", "--fair go:fair"} {
		f.holder(args)
	}
	f.script("--fair go:fair", "true")
	f.awaitWaiters("go:fair", 1)
	f.javaLock("java:plain", javaOwner, 2)
	f.javaLock("java:write", "mode", "write", javaOwner+":write", 1)
	f.do("SET", "java:permits", 4)
	f.do("ZADD", "{java:permits}:timeout", time.Now().Add(time.Hour).UnixMilli(), "\x00\xff0123456789abcd")

	require.Equal(t, map[string]string{
		"go:plain": "lock", "go:read": "read", "go:write": "write", "go:permits": "semaphore", "go:fair": "fair",
		"java:plain": "lock", "java:write": "write", "java:permits": "semaphore",
	}, f.list())
	require.Equal(t, map[string]string{"go:write": "write", "java:write": "write"}, f.list("*:w*"))
	require.Equal(t, map[string]string{"plain": "lock"}, f.list("--prefix", "java:", "pl*"))
	require.Empty(t, f.list("--prefix", "j*"))

	table := f.relock("ls").ok(t)
	require.Regexp(t, `(?m)^go:read +read +\S+ pid \d+ goroutine \d+ and 1 more +1 .* sh$`, table)
	require.Regexp(t, `(?m)^java:plain +lock +java `+javaOwner+` +2 `, table)
}

func TestListFindsLocksAmongAHundredThousandKeysWithoutKeys(t *testing.T) {
	f := newFixture(t, "--rename-command", "KEYS", "")
	for first := 0; first < 50000; first += 1000 {
		f.do("EVAL", `
			for i = ARGV[1] + 1, ARGV[1] + 1000 do
				redis.call('SET', 'page:' .. i, i % 2 == 0 and i or 'text')
				redis.call('HSET', 'cart:' .. i, 'sku:' .. i, 1)
			end
			return 1`, 0, first)
	}
	require.EqualValues(t, 100000, f.rdb.DBSize(t.Context()).Val())
	want := map[string]string{}
	for i := range 50 {
		name := fmt.Sprint("order:", i)
		f.javaLock(name, javaOwner, 1)
		want[name] = "lock"
	}
	require.Equal(t, want, f.list())
}

func TestListSkipsKeysThatTheACLHides(t *testing.T) {
	f := newFixture(t)
	f.javaLock("app:job", javaOwner, 1)
	f.javaLock("other:job", javaOwner, 1)
	f.do("ACL", "SETUSER", "app", "on", ">pw", "+@all", "~app:*", "~{app:*", "~relock:*", "~redisson_*")

	listing := f.relock("ls", "--redis", "app:pw@"+f.server.Addr())
	listing.fails(t, 0, "skipped 1 key")
	require.Contains(t, listing.stdout, "app:job")
	require.NotContains(t, listing.stdout, "other:job")
}

func TestShowDescribesTheHolder(t *testing.T) {
	f := newFixture(t)
	holder := f.ready("--label nightly job", `echo $RELOCK_OWNER $RELOCK_TOKEN >env; echo ready; cat`)
	f.script("job", "true")
	f.awaitWaiters("job", 1)
	host, err := os.Hostname()
	require.NoError(t, err)

	lock := f.show("job")
	require.Len(t, lock.Holders, 1)
	h := lock.Holders[0]
	require.Equal(t, f.lines("env"), []string{h.Owner, strconv.FormatInt(h.Token, 10)})
	require.Equal(t, host, h.Host)
	require.Equal(t, holder.cmd.Process.Pid, h.PID)
	require.Positive(t, h.Goroutine)
	require.Positive(t, lock.TTL)

	text := f.relock("show", "job").ok(t)
	require.Contains(t, text, "1 listening")
	require.Regexp(t, fmt.Sprintf(`%s +lock +\S+ pid %d goroutine %d +1 .* %d +nightly`, h.ID, h.PID, h.Goroutine, h.Token), text)
}

func TestShowTellsPermitsFreeLocksAndOtherDataApart(t *testing.T) {
	f := newFixture(t)
	f.plantUserData()
	f.holder("--limit 5 --permits 2 api")
	require.Contains(t, f.relock("show", "api").ok(t), "3 of 5 free")

	for name, text := range map[string]string{"absent": "free", "number": "7 (a counter"} {
		shown := f.relock("show", name)
		require.Equal(t, exitNo, shown.code)
		require.Contains(t, shown.stdout, text)
	}
	f.relock("show", "profile").fails(t, exitInvalid, "other data")
}

func TestNamesOwnersAndLabelsCannotControlTheTerminal(t *testing.T) {
	f := newFixture(t)
	const odd = "a\x1b[2J\r\n\t\u009b\u202e\x7f 锁"
	const name = odd + "\xff"
	_, err := rlock.New(f.client(), name).Lock(rlock.WithOwner(t.Context(), odd), rlock.Label(odd))
	require.NoError(t, err)
	lock := f.show(name)
	require.Equal(t, name, string(lock.NameBase64))
	require.Equal(t, odd, lock.Holders[0].Label)

	for _, args := range [][]string{
		{"ls"}, {"ls", "--json"}, {"show", name}, {"show", "--json", name}, {"run", "-w", "0", name, "--", "true"},
		{"break", name, "--holder", lock.Holders[0].ID},
	} {
		r := f.relock(args...)
		require.Contains(t, r.stdout+r.stderr, "锁")
		require.False(t, strings.ContainsAny(r.stdout+r.stderr, "\x1b\r\t\u009b\u202e\x7f"), "%q: %+q", args, r.stdout+r.stderr)
	}
}
