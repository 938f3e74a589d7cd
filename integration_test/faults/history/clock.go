//go:build linux || darwin

package history

import "golang.org/x/sys/unix"

// Now reads CLOCK_MONOTONIC. Go's own monotonic readings count from the start of each process.
func Now() Instant {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err)
	}
	return Instant(now.Nano())
}
