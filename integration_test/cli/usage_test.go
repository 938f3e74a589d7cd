//go:build unix

package cli

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBadCommandLinesGiveOneClearLine(t *testing.T) {
	f := newFixture(t)
	for line, text := range map[string]string{
		"lss":                                   `unknown command "lss"`,
		"help lss":                              `unknown command "lss"`,
		"ls --jsno":                             "unknown flag: --jsno",
		"ls a b":                                "at most 1",
		"show":                                  "one lock name",
		"break a b":                             "one lock name",
		"doctor now":                            `"now"`,
		"run job":                               "then --, then a command",
		"run job true":                          "then --, then a command",
		"run -- true":                           "then --, then a command",
		"run --wait 5 job -- true":              "missing unit",
		"run --wait -1s job -- true":            "negative",
		"run --read --write job -- true":        "choose one",
		"run --fair --limit 2 job -- true":      "choose one",
		"run --limit 0 job -- true":             "at least 1",
		"run --limit 1 --permits 2 job -- true": "more than --limit",
		"run --read --min-hold 1m job -- true":  "--min-hold applies only",
		"run --watchdog 10ms job -- true":       "at least 1s",
		"run --grace 1m job -- true":            "half of --watchdog",
		"run --busy-exit 256 job -- true":       "0 to 255",
		"ls --redis=":                           "--redis: it is empty",
		"ls --redis http://127.0.0.1":           "invalid URL scheme",
		"ls --redis 127.0.0.1:port":             "invalid port",
	} {
		r := f.relock(strings.Fields(line)...)
		r.fails(t, exitUsage, text)
		require.Empty(t, r.stdout)
	}
	f.with("REDIS_URL=redis://"+f.server.Addr()+"/x").relock("ls").fails(t, exitUsage, "REDIS_URL", "database number")
	f.relock("show", strings.Repeat("n", 5000)).fails(t, exitInvalid)
	require.Empty(t, f.keys())
}

func TestEachCommandHasHelpWithExamples(t *testing.T) {
	f := newFixture(t)
	overview := f.relock().ok(t)
	require.Contains(t, overview, "Exit codes:")
	for _, command := range []string{"run", "ls", "show", "break", "doctor", "demo"} {
		require.Contains(t, overview, "\n  "+command+" ")
		require.Regexp(t, `(?s)Examples:.*relock `+command, f.relock(command, "--help").ok(t))
	}
	require.Contains(t, f.relock("--version").ok(t), "relock version")
}

func TestCompletionOffersHeldLocks(t *testing.T) {
	f := newFixture(t)
	require.Contains(t, f.relock("completion", "bash").ok(t), "__complete")

	f.plantUserData()
	f.javaLock("print", javaOwner, 1)
	f.javaLock("job", javaOwner, 1)
	// Completion gives up after two seconds, which a loaded machine can use up.
	eventually(t, "a completion", func() bool { return f.relock("__complete", "show", "pr").stdout == "print\n:4\n" })
}
