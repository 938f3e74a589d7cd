//go:build linux || darwin

package faults

import "fmt"

// style is how an actor uses a primitive. Each style has names of its own.
type style string

const (
	// crowded actors queue for one name, and hold it briefly.
	crowded style = "crowded"
	// lasting actors queue for one name, and hold it through renewals and failovers.
	lasting style = "lasting"
	// roaming actors wait only briefly, so they keep working while a fault has some names stuck.
	roaming style = "roaming"
)

const roamedNames = 12

// role is what one actor does.
type role struct {
	Workload string
	Style    style
}

var (
	oneMasterRoles = append(
		cast("plain", "nested", "fenced", "lease", "fair", "read-write", "semaphore", "stored-semaphore", "multi"),
		role{"counter", crowded}, role{"counter", crowded}, role{"latch", crowded})
	redlockRoles = cast("redlock", "fenced-redlock", "leased-redlock", "multi-redlock")
)

// cast gives each workload its actors in one process. Two share a name, so that they hand it over.
func cast(workloads ...string) (roles []role) {
	for _, workload := range workloads {
		for _, style := range []style{crowded, crowded, lasting, roaming, roaming} {
			roles = append(roles, role{workload, style})
		}
	}
	return roles
}

func (s style) names(primitive string) []string {
	if s != roaming {
		return []string{primitive + ":" + string(s)}
	}
	var names []string
	for i := range roamedNames {
		names = append(names, fmt.Sprintf("%s:%s%d", primitive, s, i))
	}
	return names
}
