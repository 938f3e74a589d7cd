//go:build unix && !linux

package job

import "syscall"

// bindFamily has nothing to add here: the guard kills the group, and init reaps its orphans.
func bindFamily(*syscall.SysProcAttr) {}
