// Package testbed gives tests and commands their own Redis servers on
// loopback, and a proxy that injects network faults in front of them.
package testbed

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"
)

// parallelTests is well above the number of cores, since most tests sleep on a lease.
const parallelTests = 16

// Main is a package's TestMain. It fails the run if a goroutine outlives the tests.
func Main(m *testing.M) { MainParallel(m, parallelTests) }

// MainParallel is Main with another number of tests running at once.
func MainParallel(m *testing.M, parallel int) {
	logging.Disable()
	// Flags are parsed later, so -parallel on the command line still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(parallel)); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		reportSkips()
		os.Exit(code)
	}))
}

var skips = struct {
	sync.Mutex
	byMissing map[string]int
}{byMissing: map[string]int{}}

// Skip skips a test for want of something the machine lacks, and says so again
// at the end of the run. With RELOCK_NO_SKIP=1 it fails the test instead.
func Skip(t testing.TB, missing string) {
	t.Helper()
	if os.Getenv("RELOCK_NO_SKIP") == "1" {
		t.Fatalf("needs %s, and RELOCK_NO_SKIP=1 allows no skip", missing)
	}
	skips.Lock()
	skips.byMissing[missing]++
	skips.Unlock()
	t.Skipf("SKIPPED: needs %s", missing)
}

// reportSkips also writes to the terminal, because `go test ./...` hides the
// output of a package that passes.
func reportSkips() {
	skips.Lock()
	defer skips.Unlock()
	if len(skips.byMissing) == 0 {
		return
	}
	out := os.Stderr
	if terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0); err == nil && !testing.Verbose() {
		defer terminal.Close()
		out = terminal
	}
	for _, missing := range slices.Sorted(maps.Keys(skips.byMissing)) {
		fmt.Fprintf(out, "SKIPPED %d tests that need %s\n", skips.byMissing[missing], missing)
	}
}
