// Package redisson_test shares live locks between Relock and real Redisson.
package redisson_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/relock-go/relock/integration_test/testbed"
)

const (
	redisson4 = "4.8.0"
	redisson3 = "3.52.0"
)

func TestMain(m *testing.M) {
	if orders := os.Getenv(victimVariable); orders != "" {
		holdUntilKilled(orders)
	}
	// This package sets its own bounds, so no scenario may wait for the testing package's.
	os.Args = slices.Insert(os.Args, 1, "-test.parallel=1000")
	testbed.Main(m)
}

type scenario struct {
	name string
	run  func(*testing.T, cell)
}

// The slow scenarios of all cells run at once, since they sleep or wait their turn.
var slowScenarios = []scenario{
	{"Watchdogs", testWatchdogs},
	{"KilledHolders", testKilledHolders},
	{"ReadMarkers", testReadMarkers},
	{"Stress", testStress},
}

// seats bounds how many of the other scenarios run beside them.
var seats = make(chan struct{}, 6)

var scenarios = []scenario{
	{"Exclusion", testExclusion},
	{"WakeUps", testWakeUps},
	{"ForceUnlockWakes", testForceUnlockWakes},
	{"HashTags", testHashTags},
	{"Prefix", testPrefix},
	{"Reentry", testReentry},
	{"ForceUnlock", testForceUnlock},
	{"FixedLeases", testFixedLeases},
	{"InspectAndBreak", testInspectAndBreak},
	{"SharedOwner", testSharedOwner},
	{"Fencing", testFencing},
	{"SpinLock", testSpinLock},
	{"NonReentrant", testNonReentrant},
	{"MinHold", testMinHold},
	{"FairOrder", testFairOrder},
	{"FairDeadlines", testFairDeadlines},
	{"FairGiveUp", testFairGiveUp},
	{"ReadWrite", testReadWrite},
	{"Counter", testCounter},
	{"Permits", testPermits},
	{"PermitIDs", testPermitIDs},
	{"Latch", testLatch},
	{"Multi", testMulti},
	{"Redlock", testRedlock},
}

func TestRedisson(t *testing.T) {
	classPaths := map[string]string{redisson4: build(t, redisson4), redisson3: build(t, redisson3)}
	server := func() deployment { return deployment{single, testbed.StartReal(t).Addr()} }
	spares := []deployment{server(), server()}
	deployments := []deployment{server(), {cluster, testbed.StartCluster(t, 3, 1).Addrs()[0]}}

	for version, classPath := range classPaths {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			vm := startJVM(t, classPath)
			t.Cleanup(func() { assertQuietLog(t, vm, version) })
			for _, d := range deployments {
				c := cell{deployment: d, version: version, classPath: classPath, spares: spares, nameFormat: "order:%d"}
				t.Run(d.Topology, func(t *testing.T) { runScenarios(t, c, vm) })
			}
		})
	}
}

func runScenarios(t *testing.T, c cell, vm *jvm) {
	t.Parallel()
	c = c.connect(t, vm)
	for i, s := range slices.Concat(slowScenarios, scenarios) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			if i >= len(slowScenarios) {
				seats <- struct{}{}
				defer func() { <-seats }()
			}
			s.run(t, c)
		})
	}
}

// Redisson only logs a message that it cannot decode, or a renewal script that fails.
func assertQuietLog(t *testing.T, vm *jvm, version string) {
	vm.kill()
	for line := range strings.Lines(vm.log.String()) {
		// Redisson 3 fails to renew whenever a reader of either language has re-entered.
		known := version == redisson3 && strings.Contains(line, "ReadLockTask")
		if !known && !strings.Contains(line, "RedLock object is deprecated") {
			assert.NotContains(t, line, "] ERROR ")
		}
	}
}
