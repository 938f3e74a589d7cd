//go:build !linux

package delay

import (
	"errors"
	"time"
)

var errNeedsLinux = errors.New("the delay proxy needs Linux: pass -rows loopback")

// Proxy is not available on this system.
type Proxy struct{}

// New fails on this system.
func New() (*Proxy, error) { return nil, errNeedsLinux }

// Listen fails on this system.
func (*Proxy) Listen(string) (string, error) { return "", errNeedsLinux }

// SetDelay does nothing on this system.
func (*Proxy) SetDelay(time.Duration) {}
