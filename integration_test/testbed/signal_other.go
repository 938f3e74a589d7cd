//go:build !unix

package testbed

import "os"

// A process cannot be frozen here, so servers are containers or miniredis.
var freezeSignal, thawSignal os.Signal
